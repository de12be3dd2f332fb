/* Goes through the open calls: reports those that have run for a while, and counts and removes
 * those that will not return. Only the sender uses this, but for the first. */
#ifndef AGENT_SOURCES_LATENCY_RUNNING_CALLS_H
#define AGENT_SOURCES_LATENCY_RUNNING_CALLS_H

#include "agent/sources/source.h"

/* Host thread, as a stream begins. */
void running_calls_start(void);

/* In a harvest, and after the choice of functions has changed. */
void running_calls_review(enum harvest_kind kind);

void running_calls_free(void);

#endif
