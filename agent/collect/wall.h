/* Wall time, taken without waking anyone. Only the sender uses this.
 *
 * A signal would make a blocked thread's system call fail with EINTR. Instead the kernel tells us
 * where each blocked thread stands, and a running thread's time is spread over its CPU samples. */
#ifndef AGENT_COLLECT_WALL_H
#define AGENT_COLLECT_WALL_H

#include "agent/send/batch.h"

/* The mean. Intervals are random, so that no loop can keep in step with them. */
enum { WALL_INTERVAL_NS = 50 * NS_PER_MS };

/* Wall time counts from now. */
void wall_begin(void);

/* Accounts for every thread up to now. */
void wall_look(void);

/* When wall_look is next due, by sys_now. Looks on any fixed schedule would bias the profile. */
int64_t wall_next_look(void);

/* No thread ran between the last look and `until`: the blocked ones stood where they were. */
void wall_extend(int64_t until);

/* Gives one of a thread's `remaining` CPU samples its part of the time spent running. */
void wall_share(struct thread *thread, const struct batch_sample *cpu_sample, size_t remaining);

/* Moves the rest of a thread's wall time to the batch. */
void wall_report(struct thread *thread, bool in_full);

void wall_close(struct thread *thread);

#endif
