/* Exact calls, from code built with -pg or patched as it runs. */
#ifndef AGENT_SOURCES_COUNTS_CALLS_H
#define AGENT_SOURCES_COUNTS_CALLS_H

#include "agent/sources/source.h"

extern const struct source calls_source;

#endif
