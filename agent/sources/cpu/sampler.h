/* The signal that the CPU timers send, and its handler. */
#ifndef AGENT_SOURCES_CPU_SAMPLER_H
#define AGENT_SOURCES_CPU_SAMPLER_H

#include <signal.h>

#include "agent/record/thread.h"

/* glibc keeps this one for itself, to broadcast setuid. A program cannot block, catch, reset or
 * wait for it through libc, so nothing that a program does with signals affects us. */
enum { SAMPLE_SIGNAL = 33 };

/* Any thread. Puts our handler in front of whichever is installed; glibc installs its own when the
 * first thread is created. False if that is not allowed. */
bool sampler_claim_signal(void);

/* Host thread. From now on our signal arrives on a thread's own stack. */
void sampler_avoid_alternate_stacks(void);

/* Host thread. A raw rt_sigaction for our signal, which changes only what we pass on to. */
void sampler_swap_action(const struct kernel_sigaction *action, struct kernel_sigaction *old);

/* From signal_entry. The first runs on the host's stack, and is NULL unless the signal is ours. */
struct thread *sampler_thread_of(const siginfo_t *info);
void sampler_take(struct thread *thread, const siginfo_t *info, const ucontext_t *context);
void sampler_pass_on(int number, siginfo_t *info, void *context);

#endif
