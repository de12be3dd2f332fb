/* Decides when each thread is sampled. Runs on host threads, in the signal handler and the sender.
 *
 * A thread's CPU time is cut into periods, and each period has one sampling point, at a random
 * place. So no loop can keep in step with the samples, and yet their number never strays from the
 * time by more than one. The kernel fires a timer at the first tick after its point, and a sample
 * stands for all the points that have passed, which gives every tick the same expected weight. */
#include "agent/sources/cpu/timer.h"

#include <time.h>

#include "agent/record/record.h"

/* A timer that is due before the call returns would signal a thread that may be blocked. */
enum { SOONEST_NS = 100000 };

enum { SLOW_HZ = 4 };

struct thread_timer {
    int id_plus_one; /* 0 for none, since the kernel's ids begin at 0 */
    _Atomic uint32_t hz;
    bool is_slow;
};

DEFINE_PART(thread, thread_timer, timer_of);

_Atomic uint32_t timer_wanted_hz;

uint32_t timer_hz(const struct thread *thread)
{
    return timer_of(thread)->hz;
}

static uint64_t point_in_period(const struct thread *thread, uint64_t period, uint64_t number)
{
    uint64_t seed[] = {number, (uint64_t)thread->started_ns, (uint64_t)thread->tid};
    return number * period + hash_words(seed, LENGTH_OF(seed)) % period;
}

static uint64_t points_until(const struct thread *thread, uint64_t period, int64_t cpu_ns)
{
    uint64_t number = (uint64_t)cpu_ns / period;
    return number + (point_in_period(thread, period, number) <= (uint64_t)cpu_ns);
}

static int create_timer(struct thread *thread)
{
    struct sigevent event;
    bytes_zero(&event, sizeof event);
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SAMPLE_SIGNAL;
    event.sigev_value.sival_ptr = thread;
    event._sigev_un._tid = thread->tid;
    int id = -1;
    int result = (int)sys_call(SYS_timer_create, thread_clock(thread->tid), &event, &id);
    timer_of(thread)->id_plus_one = id + 1;
    return result;
}

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

/* The timer also repeats, in case a signal goes to another handler and nobody sets it again. */
static int set_timer(const struct thread *thread, uint32_t hz, int64_t cpu_ns)
{
    uint64_t period = hz ? NS_PER_SECOND / hz : 0, wait = 0;
    if (period) {
        uint64_t next = point_in_period(thread, period, points_until(thread, period, cpu_ns));
        wait = GREATER(next - (uint64_t)cpu_ns, SOONEST_NS);
    }
    struct itimerspec schedule = {timespec_of(period), timespec_of(wait)};
    return (int)sys_call(SYS_timer_settime, timer_of(thread)->id_plus_one - 1, 0, &schedule, NULL);
}

/* Sets the timer for the next sample. Returns how many periods of 1/hz this one stands for, which
 * is 0 if it is not due. `overruns` can only lower that. */
static uint32_t advance(struct thread *thread, uint32_t hz, uint32_t overruns)
{
    struct thread_timer *timer = timer_of(thread);
    int64_t now = sys_clock(CLOCK_THREAD_CPUTIME_ID), before = thread->sampled_until_ns;
    if (!hz || now < before)
        return 0;
    thread->sampled_until_ns = now;
    set_timer(thread, hz, now);

    /* The sender may have changed the rate meanwhile, and its setting must be the last. */
    for (uint32_t set_hz = hz; set_hz != timer->hz;) {
        set_hz = timer->hz;
        set_timer(thread, set_hz, now);
    }

    /* Points that passed while signals went astray say nothing of this stack. */
    uint64_t period = NS_PER_SECOND / hz;
    uint64_t points = points_until(thread, period, now) - points_until(thread, period, before);
    return (uint32_t)LESSER(points, (uint64_t)overruns + 2);
}

void timer_take_sample(struct thread *thread, const siginfo_t *info, const ucontext_t *context)
{
    uint32_t hz = timer_hz(thread);
    uint32_t periods = advance(thread, hz, (uint32_t)info->si_overrun);
    if (!periods)
        return;
    struct record values = {
        .metric = METRIC_CPU, .count = periods, .amount = (int64_t)periods * (NS_PER_SECOND / hz)};
    record_interrupted(thread, &values, context);
}

void timer_set_slow(struct thread *thread, bool is_slow)
{
    timer_of(thread)->is_slow = is_slow;
}

int timer_update(struct thread *thread)
{
    struct thread_timer *timer = timer_of(thread);
    uint32_t hz = timer_wanted_hz;
    if (timer->is_slow)
        hz = LESSER(hz, SLOW_HZ);
    if (hz == timer->hz)
        return 0;
    int result = timer->id_plus_one ? 0 : create_timer(thread);
    int64_t now = result < 0 ? result : sys_clock(thread_clock(thread->tid));
    if (now < 0)
        return (int)now;
    thread->sampled_until_ns = now;
    timer->hz = hz;
    result = set_timer(thread, hz, now);
    if (result < 0)
        timer->hz = 0;
    return result;
}

void timer_remove(struct thread *thread)
{
    struct thread_timer *timer = timer_of(thread);
    timer->hz = 0;
    if (timer->id_plus_one)
        sys_call(SYS_timer_delete, timer->id_plus_one - 1);
    timer->is_slow = false;
    timer->id_plus_one = 0;
}
