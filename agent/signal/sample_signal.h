/* The one signal that the agent takes on host threads, and how it shares that with the host. */
#ifndef AGENT_SIGNAL_SAMPLE_SIGNAL_H
#define AGENT_SIGNAL_SAMPLE_SIGNAL_H

#include <signal.h>

#include "agent/record/thread.h"

/* glibc keeps this one for itself, to broadcast setuid. A program cannot block, catch, reset or
 * wait for it through libc, so nothing that a program does with signals affects us. */
enum { SAMPLE_SIGNAL = 33 };

/* Host thread, before any timer is set. The handler gets the signals of each timer whose value is
 * the record of the thread that it signals. It runs on that record's stack. */
typedef void timer_handler(struct thread *thread, const siginfo_t *info, const ucontext_t *context);
void sample_signal_on_timer(timer_handler *handler);

/* Any thread. Puts our handler in front of whichever is installed; glibc installs its own when the
 * first thread is created. False if that is not allowed. */
bool sample_signal_claim(void);

/* Host thread. From now on our signal arrives on a thread's own stack. */
void sample_signal_avoid_alternate_stacks(void);

/* Host thread. A raw rt_sigaction for our signal, which changes only what we pass on to. */
void sample_signal_swap_action(const struct kernel_sigaction *action, struct kernel_sigaction *old);

/* From signal_entry. The first runs on the host's stack, and is NULL unless the signal is ours. */
struct thread *sample_signal_thread_of(const siginfo_t *info);
void sample_signal_take(struct thread *thread, const siginfo_t *info, const ucontext_t *context);
void sample_signal_pass_on(int number, siginfo_t *info, void *context);

#endif
