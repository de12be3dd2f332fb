/* The source that times every call of chosen functions. */
#ifndef AGENT_SOURCES_LATENCY_LATENCY_H
#define AGENT_SOURCES_LATENCY_LATENCY_H

#include "agent/sources/source.h"

extern const struct source latency_source;

#endif
