/* CPU time, sampled by a timer on each thread's clock. */
#ifndef AGENT_SOURCES_CPU_CPU_H
#define AGENT_SOURCES_CPU_CPU_H

#include "agent/sources/source.h"

extern const struct source cpu_source;

#endif
