/* The signal's handler, which host threads and the sender keep installed. */
#include "agent/signal/sample_signal.h"

#include "agent/signal/signal_layout.h"

_Static_assert(offsetof(struct thread, handler_stack_top) == THREAD_HANDLER_STACK,
               "signal_entry knows this");

enum { HAS_RESTORER = 0x04000000 };

void signal_entry(int number, siginfo_t *info, void *context);
void signal_return(void);

static struct kernel_sigaction next_action;
static timer_handler *on_timer;

/* Go's stacks have no room for a signal frame, hence SA_ONSTACK. */
static _Atomic unsigned long flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER;

/* Anyone may send this signal, with any contents. */
struct thread *sample_signal_thread_of(const siginfo_t *info)
{
    struct thread *thread =
        info->si_code == SI_TIMER ? thread_record_at(info->si_value.sival_ptr) : NULL;
    return thread && thread->tid == sys_tid() ? thread : NULL;
}

void sample_signal_on_timer(timer_handler *handler)
{
    on_timer = handler;
}

void sample_signal_take(struct thread *thread, const siginfo_t *info, const ucontext_t *context)
{
    on_timer(thread, info, context);
}

static long swap_action(const struct kernel_sigaction *action, struct kernel_sigaction *old)
{
    return sys_call(SYS_rt_sigaction, SAMPLE_SIGNAL, action, old, sizeof action->mask);
}

void sample_signal_pass_on(int number, siginfo_t *info, void *context)
{
    /* A timer of ours may have fired just before its record went to another thread. */
    if (info->si_code == SI_TIMER && thread_record_at(info->si_value.sival_ptr))
        return;
    struct kernel_sigaction action = next_action;
    if ((uintptr_t)action.handler == (uintptr_t)SIG_DFL) {
        swap_action(&action, NULL);
        sys_call(SYS_tgkill, sys_pid(), sys_tid(), number);
    } else if ((uintptr_t)action.handler != (uintptr_t)SIG_IGN) {
        action.handler(number, info, context);
    }
}

bool sample_signal_claim(void)
{
    /* Everything is blocked so that no handler of the host's runs on our small stack. */
    struct kernel_sigaction installed = {0},
                            ours = {signal_entry, flags, signal_return, UINT64_MAX};
    if (swap_action(NULL, &installed) < 0)
        return false;
    if (installed.handler != signal_entry)
        next_action = installed;
    else if (installed.flags == ours.flags)
        return true;
    return swap_action(&ours, NULL) == 0;
}

void sample_signal_avoid_alternate_stacks(void)
{
    flags &= ~(unsigned long)SA_ONSTACK;
    sample_signal_claim();
}

void sample_signal_swap_action(const struct kernel_sigaction *action, struct kernel_sigaction *old)
{
    struct kernel_sigaction previous = next_action;
    if (action && action->handler != signal_entry)
        next_action = *action;
    if (old)
        *old = previous;
}
