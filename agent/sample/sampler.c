/* Takes a sample in the signal handler, and sets the timers from host threads and the sender. */
#include "agent/sample/sampler.h"

#include <time.h>

#include "agent/sample/signal_layout.h"
#include "agent/send/sender.h"

_Static_assert(SIGNAL_CODE_TIMER == SI_TIMER && offsetof(siginfo_t, si_code) == SIGINFO_CODE &&
                   offsetof(siginfo_t, si_value) == SIGINFO_VALUE &&
                   offsetof(struct thread, handler_stack_top) == THREAD_HANDLER_STACK,
               "signal_entry knows these");
_Static_assert(HANDLER_STACK_SIZE >= 2 * UNWIND_STACK_NEED, "the unwinder has room");

enum { HAS_RESTORER = 0x04000000 };

void signal_entry(int number, siginfo_t *info, void *context);
void signal_return(void);

_Atomic uint32_t sampler_hz;
static struct kernel_sigaction next_action;

/* Go's stacks have no room for a signal frame, hence SA_ONSTACK. */
static _Atomic unsigned long flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER;

void sampler_take(struct thread *thread, const siginfo_t *info, const ucontext_t *context)
{
    uint32_t hz = thread->timer_hz;
    if (!hz)
        return;

    /* A timer fires at most once a tick, and not until a system call returns. */
    uint32_t periods = 1 + (uint32_t)info->si_overrun;
    struct ring_sample *sample = ring_reserve(&thread->ring, MOST_LABEL_WORDS + WIRE_MAX_DEPTH);
    if (!sample) {
        thread->lost_samples += periods;
        return;
    }
    sample->periods = periods;
    sample->period_ns = NS_PER_SECOND / hz;
    sample->label_words = (uint16_t)labels_pack(&thread->labels, ring_labels(sample));

    /* One place is left for a marker. */
    struct unwind_result stack = {ring_addresses(sample), WIRE_MAX_DEPTH - 1, 0, false};
    unwind_interrupted(context, &stack);
    sample->depth = (uint16_t)stack.depth;
    sample->whole = stack.whole;

    /* The first sample of each round, which spares the sender a visit to /proc. */
    if (thread->ring.written == thread->ring.read)
        thread_read_own_name(thread);
    if (ring_commit(&thread->ring, sample))
        sender_hurry();
}

static long swap_action(const struct kernel_sigaction *action, struct kernel_sigaction *old)
{
    return sys_call(SYS_rt_sigaction, SAMPLE_SIGNAL, action, old, sizeof action->mask);
}

void sampler_pass_on(int number, siginfo_t *info, void *context)
{
    struct kernel_sigaction action = next_action;
    if ((uintptr_t)action.handler == (uintptr_t)SIG_DFL) {
        swap_action(&action, NULL);
        sys_call(SYS_tgkill, sys_pid(), sys_tid(), number);
    } else if ((uintptr_t)action.handler != (uintptr_t)SIG_IGN) {
        action.handler(number, info, context);
    }
}

bool sampler_claim_signal(void)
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

void sampler_shun_alternate_stacks(void)
{
    flags &= ~(unsigned long)SA_ONSTACK;
    sampler_claim_signal();
}

void sampler_swap_action(const struct kernel_sigaction *action, struct kernel_sigaction *old)
{
    struct kernel_sigaction previous = next_action;
    if (action && action->handler != signal_entry)
        next_action = *action;
    if (old)
        *old = previous;
}

static int create_timer(struct thread *thread)
{
    struct sigevent event;
    bytes_zero(&event, sizeof event);
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SAMPLE_SIGNAL;
    event.sigev_value.sival_ptr = thread;
    event._sigev_un._tid = thread->tid;
    return (int)sys_call(SYS_timer_create, thread_clock(thread->tid), &event, &thread->timer);
}

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

int sampler_tune(struct thread *thread)
{
    /* A timer that is due before the call returns would signal a thread that may be blocked. */
    enum { SOONEST_NS = 100000 };
    uint32_t hz = sampler_hz;
    if (hz == thread->timer_hz)
        return 0;
    int result = thread->timer == NO_TIMER ? create_timer(thread) : 0;
    if (result < 0)
        return result;

    /* A random first expiry gives a short thread its fair chance of a sample. */
    uint64_t seed[] = {(uint64_t)thread->started_ns, (uint64_t)thread->tid, hz};
    uint64_t period = hz ? NS_PER_SECOND / hz : 0;
    uint64_t wait = hz ? SOONEST_NS + hash_words(seed, LENGTH_OF(seed)) % (period - SOONEST_NS) : 0;
    struct itimerspec schedule = {timespec_of(period), timespec_of(wait)};
    result = (int)sys_call(SYS_timer_settime, thread->timer, 0, &schedule, NULL);
    thread->timer_hz = result < 0 ? 0 : hz;
    return result;
}

void sampler_remove(struct thread *thread)
{
    thread->timer_hz = 0;
    if (thread->timer != NO_TIMER)
        sys_call(SYS_timer_delete, thread->timer);
    thread->timer = NO_TIMER;
}
