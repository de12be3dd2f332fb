/* CPU time, sampled by a timer on each thread's clock. */
#ifndef AGENT_SOURCES_CPU_CPU_H
#define AGENT_SOURCES_CPU_CPU_H

#include "agent/sources/source.h"

extern const struct source cpu_source;

/* The rest is for a source that samples some threads' CPU time itself. Sender only. */

/* While this is so, the samples of the thread's timer are charged nothing. */
void cpu_set_sampled_elsewhere(struct thread *thread, bool is_elsewhere);

/* In a harvest, before this source's `harvest`. `leaf` is the program's innermost frame. */
void cpu_charge(struct thread *thread, const struct batch_sample *sample, uint64_t leaf);

#endif
