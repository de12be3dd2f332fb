/* The process's resident memory, which every batch carries. */
#ifndef AGENT_SOURCES_RESIDENT_RESIDENT_H
#define AGENT_SOURCES_RESIDENT_RESIDENT_H

#include "agent/sources/source.h"

extern const struct source resident_source;

/* Sender. Reads it now, for the batch too. Zeros if the kernel has never said. */
struct resident resident_read(void);

#endif
