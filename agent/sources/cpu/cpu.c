/* Keeps each thread's timer running, and charges its samples. source.h says where each part runs.
 */
#include "agent/sources/cpu/cpu.h"

#include <time.h>

#include "agent/gmon/gmon_out.h"
#include "agent/signal/handlers.h"
#include "agent/sources/cpu/held_time.h"
#include "agent/sources/cpu/ledger.h"
#include "agent/sources/cpu/tick_phase.h"
#include "agent/sources/cpu/timer.h"
#include "agent/unwind/return_stubs.h"

enum { HARVESTS_PER_REVIEW = 16, THREAD_START_WAIT_NS = 500 * NS_PER_MS };

/* Positions in the thread's ring, which only rise, even when its record is reused. */
struct sampled_elsewhere {
    uint64_t from;
    uint64_t until;
};

DEFINE_PART(thread, sampled_elsewhere, elsewhere_of);

static bool sender_is_own_thread;

static void follow_settings(void)
{
    timer_wanted_hz = settings[SETTING_PAUSED] ? 0 : settings[SETTING_RATE];
}

static bool start(int64_t process_ns)
{
    ledger_start(process_ns);
    follow_settings();
    sample_signal_on_timer(timer_take_sample);
    return sample_signal_claim();
}

static void thread_start(struct thread *thread)
{
    timer_update(thread);
}

static void sender_start(bool is_own_thread)
{
    sender_is_own_thread = is_own_thread;
    ledger_restart_sender();
    tick_phase_start();
}

static void stop(void)
{
    timer_wanted_hz = 0;

    /* A thread that is starting may yet arm its timer. */
    int64_t deadline = sys_now() + THREAD_START_WAIT_NS;
    while (threads_starting && sys_now() < deadline)
        sys_sleep_briefly();
    THREADS_EACH (thread)
        timer_remove(thread);
    handlers_end_holds();
    ledger_free();
}

/* Wall time and timed calls are built on the timer's own samples. */
static bool may_slow_timer(const struct thread *thread)
{
    return elsewhere_of(thread)->until == UINT64_MAX && !settings[SETTING_WALL] &&
           !return_stubs.code_size;
}

static void update_timer(struct thread *thread)
{
    timer_set_slow(thread, may_slow_timer(thread));
    int result = timer_update(thread);
    if (result < 0 && result != -EINVAL && result != -ESRCH)
        batch_add_note(result == -EAGAIN
                           ? "a thread got no timer, so its time is [unsampled]: raise ulimit -i"
                           : "timer_create is not allowed, so time is [unsampled]");
}

static void begin_harvest(enum harvest_kind kind)
{
    (void)kind;
    /* The host may have installed handlers without passing through a wrapper. */
    static unsigned harvests;
    sample_signal_claim();
    if (++harvests % HARVESTS_PER_REVIEW == 0)
        handlers_review();

    THREADS_EACH (thread) {
        if (!thread->account.observed)
            continue;
        if (!thread->account.gone && thread->state != THREAD_ENDING)
            update_timer(thread);
        if (!settings[SETTING_PAUSED])
            ledger_charge(thread, thread->account.used_ns);
    }
    int64_t sender_ns = sender_is_own_thread ? sys_clock(CLOCK_THREAD_CPUTIME_ID) : 0;
    ledger_charge_process(sys_clock(CLOCK_PROCESS_CPUTIME_ID), sender_ns);
}

void cpu_set_sampled_elsewhere(struct thread *thread, bool is_elsewhere)
{
    struct sampled_elsewhere *range = elsewhere_of(thread);
    if (is_elsewhere && thread->ring.read >= range->until)
        range->from = thread->ring.written;
    range->until = is_elsewhere ? UINT64_MAX : thread->ring.written;
    if (!is_elsewhere && !thread->account.gone && thread->state != THREAD_ENDING)
        update_timer(thread);
}

void cpu_charge(struct thread *thread, const struct batch_sample *sample, uint64_t leaf)
{
    struct batch_sample paid = *sample;
    paid.amount = ledger_pay(thread, sample->amount);
    if (paid.amount) {
        batch_add_sample(thread, &paid);
        gmon_add_time(leaf, paid.amount);
    }
}

static void take_sample(struct thread *thread, const struct batch_sample *sample)
{
    const struct sampled_elsewhere *range = elsewhere_of(thread);
    uint64_t position = thread->ring.read;
    if (sample->metric == METRIC_CPU && (position < range->from || position >= range->until))
        cpu_charge(thread, sample, sample->addresses[0]);
}

static void review_held_time(void)
{
    THREADS_EACH (thread)
        if (thread->account.observed && elsewhere_of(thread)->until != UINT64_MAX)
            held_time_add_thread(thread);
    held_time_review();
}

static void harvest(enum harvest_kind kind)
{
    THREADS_EACH (thread)
        if (thread->account.gone)
            ledger_close(thread);
    if (!settings[SETTING_PAUSED])
        ledger_settle(kind);
    if (!sender_is_own_thread || kind == HARVEST_FINAL)
        return;
    if (!settings[SETTING_PAUSED])
        review_held_time();
    tick_phase_review();
}

static void setting_changed(enum setting setting)
{
    if (setting != SETTING_PAUSED && setting != SETTING_RATE && setting != SETTING_WALL)
        return;
    follow_settings();
    THREADS_EACH (thread) {
        timer_set_slow(thread, may_slow_timer(thread));
        timer_update(thread);
    }
}

const struct source cpu_source = {
    .start = start,
    .thread_start = thread_start,
    .sender_start = sender_start,
    .stop = stop,
    .begin_harvest = begin_harvest,
    .take_sample = take_sample,
    .harvest = harvest,
    .thread_gone = timer_remove,
    .setting_changed = setting_changed,
};
