/* Each thread's CPU timer. */
#ifndef AGENT_SOURCES_CPU_TIMER_H
#define AGENT_SOURCES_CPU_TIMER_H

#include "agent/record/thread.h"

/* What threads should be sampled at: 0 while paused or detached. */
extern _Atomic uint32_t timer_wanted_hz;

/* Brings a thread's timer to timer_wanted_hz. Called by the thread until it is THREAD_RUNNING, and
 * by the sender after that. Returns 0 or -errno. */
int timer_update(struct thread *thread);
void timer_remove(struct thread *thread);

/* Sender. From its next update the timer fires only now and then, or at the full rate again. */
void timer_set_slow(struct thread *thread, bool is_slow);

/* 0 if the thread is not being sampled. */
uint32_t timer_hz(const struct thread *thread);

/* Signal handler. Sets the calling thread's timer for its next sample. Returns how many periods of
 * 1/hz this one stands for, which is 0 if it is not due. `overruns` can only lower that. */
uint32_t timer_advance(struct thread *thread, uint32_t hz, uint32_t overruns);

#endif
