/* Each thread's CPU timer, and the signal that it sends. */
#ifndef AGENT_SAMPLE_SAMPLER_H
#define AGENT_SAMPLE_SAMPLER_H

#include <signal.h>

#include "agent/sample/thread.h"

/* glibc keeps this one for itself, to broadcast setuid. A program cannot block, catch, reset or
 * wait for it through libc, so nothing that a program does with signals affects us. */
enum { SAMPLE_SIGNAL = 33 };

struct kernel_sigaction {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* What threads should be sampled at: 0 while paused or detached. */
extern _Atomic uint32_t sampler_hz;

/* Any thread. Puts our handler in front of whichever is installed; glibc installs its own when the
 * first thread is created. False if that is not allowed. */
bool sampler_claim_signal(void);

/* Host thread. From now on our signal arrives on a thread's own stack. */
void sampler_shun_alternate_stacks(void);

/* Host thread. A raw rt_sigaction for our signal, which changes only what we pass on to. */
void sampler_swap_action(const struct kernel_sigaction *action, struct kernel_sigaction *old);

/* Brings a thread's timer to sampler_hz. Called by the thread until it is THREAD_RUNNING, and by
 * the sender after that. Returns 0 or -errno. */
int sampler_tune(struct thread *thread);
void sampler_remove(struct thread *thread);

/* From signal_entry. The first runs on the host's stack, and is NULL unless the signal is ours. */
struct thread *sampler_addressee(const siginfo_t *info);
void sampler_take(struct thread *thread, const siginfo_t *info, const ucontext_t *context);
void sampler_pass_on(int number, siginfo_t *info, void *context);

#endif
