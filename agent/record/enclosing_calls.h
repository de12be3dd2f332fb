/* Ties a sample to the timed calls that it was taken in, so that it can learn their durations. Each
 * such call gets a ticket, under which it leaves its duration when it returns. */
#ifndef AGENT_RECORD_ENCLOSING_CALLS_H
#define AGENT_RECORD_ENCLOSING_CALLS_H

#include "agent/unwind/unwind.h"

struct open_call;
struct thread;

struct enclosing_call {
    uint32_t ticket; /* 0 for none, and then for all that follow */
    uint16_t entry;  /* in open_calls */
    uint16_t function;
};

struct enclosing_calls {
    struct enclosing_call each[MOST_ENCLOSING_CALLS];
};

/* Sender. Maps open_calls and the tickets. False when out of memory. */
bool enclosing_calls_open(void);

/* Signal handler, hook or sender, just after a walk of that thread's stack. */
void enclosing_calls_find(struct enclosing_calls *calls, struct thread *thread,
                          const struct unwind_result *stack);

/* Hook, before the call's entry is closed. */
void enclosing_call_returned(uint32_t ticket, uint64_t ns);

/* Sender. False unless the call has returned. */
bool enclosing_call_duration(uint32_t ticket, uint64_t *ns);

#endif
