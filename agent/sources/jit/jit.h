/* The names of generated code, from perf's map files. It measures nothing itself. */
#ifndef AGENT_SOURCES_JIT_JIT_H
#define AGENT_SOURCES_JIT_JIT_H

#include "agent/sources/source.h"

extern const struct source jit_source;

#endif
