/* The signal handler's part in timing samples. sampler.h has the rest. */
#ifndef AGENT_SAMPLE_TIMER_H
#define AGENT_SAMPLE_TIMER_H

#include "agent/sample/thread.h"

/* Sets the calling thread's timer for its next sample. Returns how many periods of 1/hz this one
 * stands for, which is 0 if it is not due. `overruns` can only lower that. */
uint32_t timer_advance(struct thread *thread, uint32_t hz, uint32_t overruns);

#endif
