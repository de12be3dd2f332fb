/* The few entries of open_calls that a thread keeps between its calls. No other thread takes those,
 * so it claims them with no locked instruction, which would be a quarter of a call's cost. */
#ifndef AGENT_SOURCES_LATENCY_KEPT_ENTRIES_H
#define AGENT_SOURCES_LATENCY_KEPT_ENTRIES_H

#include "agent/record/open_calls.h"

enum { KEPT_BY_A_THREAD = 8 };

struct kept_entries {
    _Atomic bool may_add; /* once each round, so the busiest places come to have them */
    unsigned oldest;
    struct open_call *each[KEPT_BY_A_THREAD];
};

/* Hook, for an entry that the thread has claimed and not yet started. It may give up an older one.
 */
void kept_entries_offer(struct kept_entries *kept, struct open_call *call);

/* In a forked child, whose table is empty. */
void kept_entries_forget_all(void);

#endif
