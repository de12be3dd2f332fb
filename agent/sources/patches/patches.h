/* Looks after the patches of every other source. It measures nothing itself. */
#ifndef AGENT_SOURCES_PATCHES_PATCHES_H
#define AGENT_SOURCES_PATCHES_PATCHES_H

#include "agent/sources/source.h"

/* It comes before the CPU's source, whose samples it needs when it stops. */
extern const struct source patches_source;

#endif
