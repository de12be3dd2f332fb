/* Each thread's CPU timer. */
#ifndef AGENT_SOURCES_CPU_TIMER_H
#define AGENT_SOURCES_CPU_TIMER_H

#include "agent/signal/sample_signal.h"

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

/* Signal handler. Records a sample if one is due, and sets the timer for the next. */
timer_handler timer_take_sample;

#endif
