/* The sampled heap: what is allocated, and what is still held. docs/heap.md says how it works. */
#ifndef AGENT_SOURCES_HEAP_HEAP_H
#define AGENT_SOURCES_HEAP_HEAP_H

#include "agent/sources/source.h"

extern const struct source heap_source;

#endif
