/* Records a measurement with the calling thread's stack and labels, for the sender to harvest.
 *
 * Both ways are re-entrant: signals wait while a record is being written, and a hook that is
 * reached from inside one records nothing. What is dropped is counted as lost samples. */
#ifndef AGENT_RECORD_RECORD_H
#define AGENT_RECORD_RECORD_H

#include <ucontext.h>

#include "agent/record/thread.h"

/* Set once nobody will harvest again, so that hooks can return at once. */
extern _Atomic bool recording_is_over;

/* Host thread, before any record. `recorded` is called after each, on the thread that made it. */
void record_init(void (*recorded)(bool ring_is_half_full));

/* In both, `values` gives the metric, count, amount and detail. */

/* Signal handler, with every signal blocked. The stack is the interrupted one. */
void record_interrupted(struct thread *thread, const struct record *values,
                        const ucontext_t *context);

/* Hook or host thread. The stack begins at the frame that `return_address` returns to. It needs
 * UNWIND_STACK_NEED bytes of the caller's stack, and the loader may change vector registers. */
void record_call(const struct record *values, uintptr_t return_address);

#endif
