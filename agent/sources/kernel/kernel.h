/* The kernel's frames, on top of the program's.
 *
 * A thread that has a perf event takes its CPU samples from that, in the kernel or out of it. Its
 * timer runs on, slowly unless another source builds on its samples, and stands in whenever the
 * thread has no event. */
#ifndef AGENT_SOURCES_KERNEL_KERNEL_H
#define AGENT_SOURCES_KERNEL_KERNEL_H

#include "agent/sources/source.h"

/* It comes after the sources whose `begin_harvest` charges clocks or reads names. */
extern const struct source kernel_source;

#endif
