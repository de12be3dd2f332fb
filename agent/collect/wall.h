/* Wall time, taken without waking anyone. Only the sender uses this.
 *
 * A signal would make a blocked thread's system call fail with EINTR. Instead the kernel tells us
 * where each blocked thread stands, and a running thread's time is spread over its CPU samples. */
#ifndef AGENT_COLLECT_WALL_H
#define AGENT_COLLECT_WALL_H

#include "agent/send/batch.h"

enum { WALL_INTERVAL_NS = 50 * NS_PER_MS };

/* Wall time counts from now. */
void wall_begin(void);

/* Accounts for every thread up to now. */
void wall_look(void);

/* Gives one of a thread's `remaining` CPU samples its part of the time spent running. */
void wall_share(struct thread *thread, const struct batch_sample *cpu_sample, size_t remaining);

/* Moves the rest of a thread's wall time to the batch. */
void wall_report(struct thread *thread, bool in_full);

void wall_close(struct thread *thread);

#endif
