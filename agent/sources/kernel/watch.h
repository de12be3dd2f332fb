/* The threads that have a perf event. Only the sender uses this, but for watch_keep_labels. */
#ifndef AGENT_SOURCES_KERNEL_WATCH_H
#define AGENT_SOURCES_KERNEL_WATCH_H

#include "agent/record/thread.h"

/* Starts a stream with none, forgetting a parent's. */
void watches_start(void);

/* Gives a thread an event at the present rate. One that is not busy gets none once a few are open,
 * and a busy one may take an idle thread's. Returns 0 or -errno, which is -ENOMEM for no room. */
int watch_open(struct thread *thread, bool is_busy);
bool watch_is_open(const struct thread *thread);

/* These read what is left first. */
void watch_close(struct thread *thread);
void watches_close(void);

/* Moves every new sample to pending.h. */
void watches_read(void);

/* When that is next due, by sys_now, or NO_LOOK if a sample will wake the sender. */
int64_t watches_next_read(void);

/* Host thread, before it changes its labels: keeps the present ones for samples not yet read. */
void watch_keep_labels(struct thread *thread);

#endif
