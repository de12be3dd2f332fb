/* Reads each thread's clocks and records, and has the sources report. Runs in the sender. */
#include "agent/loop/harvest.h"

#include <stdatomic.h>

#include "agent/base/own_memory.h"
#include "agent/loop/sources.h"
#include "agent/modules/modules.h"
#include "agent/record/stack.h"
#include "agent/record/tasks.h"

static bool any_found_by_scan;

/* A thread that was found by a scan may then make a record of its own, in its first hook. */
static void replace_scanned_record(struct thread *thread)
{
    THREADS_EACH (old) {
        struct thread_account *account = &old->account;
        if (old == thread || old->tid != thread->tid || !old->found_by_scan || account->replaced)
            continue;
        account->replaced = true;
        account->replacement = thread;
        thread->started_ns = LESSER(thread->started_ns, old->started_ns);
        thread->account.id = account->id;
        thread->account.batch = account->batch;
        thread->account.entry = account->entry;
        thread->account.times = account->times;
        SOURCES_CALL(thread_replaced, (old, thread));
    }
}

static void note_new_threads(void)
{
    THREADS_EACH (thread)
        any_found_by_scan |= thread->found_by_scan;
    THREADS_EACH (thread) {
        if (thread->account.seen)
            continue;
        thread->account.seen = true;
        any_found_by_scan |= thread->has_earlier_record;
        if (any_found_by_scan && !thread->found_by_scan)
            replace_scanned_record(thread);
    }
}

static void report_times(struct thread *thread, const struct thread_times *now)
{
    const struct thread_times *before = &thread->account.times;
    int64_t cpu_ns = now->cpu_ns - before->cpu_ns;
    int64_t ticked = now->ticked_ns - before->ticked_ns;
    int64_t ticked_user = now->ticked_user_ns - before->ticked_user_ns;
    if (ticked <= 0) {
        ticked = now->ticked_ns;
        ticked_user = now->ticked_user_ns;
    }
    enum { PARTS = 1 << 12 };
    int64_t system_parts = ticked > 0 ? (ticked - ticked_user) * PARTS / ticked : 0;
    int64_t system_ns = cpu_ns * GREATER(0, LESSER(system_parts, PARTS)) / PARTS;
    batch_add_thread(thread, cpu_ns - system_ns, system_ns);
}

/* Returns whether the batch must mention the thread. Names are mostly set just after the start. */
static bool refresh_identity(struct thread *thread, bool ending, bool thorough, int64_t now)
{
    struct thread_account *account = &thread->account;
    bool changed = !account->batch;
    if (!ending && !account->gone && (thorough || now - thread->started_ns < NS_PER_SECOND))
        tasks_read_name(thread);
    if (!bytes_equal(account->name, thread->name, sizeof account->name - 1)) {
        bytes_copy(account->name, thread->name, sizeof account->name - 1);
        changed = true;
    }
    if (!account->ended_ns && !account->replaced && (ending || account->gone)) {
        account->ended_ns = ending ? thread->ended_ns : now;
        changed = true;
    }
    return changed;
}

/* The ring's end is read before the clock, so that the time covers every record. */
static void observe(struct thread *thread, bool thorough, int64_t now)
{
    struct thread_account *account = &thread->account;
    struct thread_times times = account->times;
    account->ring_end = thread->ring.written;
    account->gone = account->replaced || !thread_read_times(thread->tid, &times);
    bool ending = thread->state == THREAD_ENDING;
    if (account->gone)
        account->ring_end = thread->ring.written;
    if (ending && thread->final_times.cpu_ns > times.cpu_ns)
        times = thread->final_times;
    /* One that did not pass our wrappers leaves no word of its time but its last sample. */
    if (account->gone && !account->replaced)
        times.cpu_ns = GREATER(times.cpu_ns, thread->sampled_until_ns);

    if (refresh_identity(thread, ending, thorough, now))
        batch_add_thread(thread, 0, 0);
    account->used_ns = GREATER(times.cpu_ns - account->times.cpu_ns, 0);
    /* A brief run can leave the clock as it was, where the hypervisor steals time. */
    account->may_have_run = account->used_ns || account->gone || thorough;
    if (account->used_ns && !settings[SETTING_PAUSED])
        report_times(thread, &times);
    account->times = times;
    account->observed = true;
}

static void take_record(struct thread *thread, struct record *record)
{
    uint64_t *addresses = record_addresses(record);
    struct batch_sample sample = {
        .metric = record->metric,
        .amount = record->amount,
        .count = record->count,
        .labels = record_labels(record),
        .label_words = record->label_words,
        .addresses = addresses,
        .depth = stack_translate(addresses, record->depth, record->whole),
        .detail = record->detail,
        .enclosing = record->enclosing,
    };
    SOURCES_CALL(take_sample, (thread, &sample));
}

static void take_records(struct thread *thread)
{
    struct ring *ring = &thread->ring;
    for (struct record *record; (record = ring_peek(ring, thread->account.ring_end));
         ring_release(ring))
        if (!settings[SETTING_PAUSED])
            take_record(thread, record);
    uint64_t lost = thread->lost_samples ? atomic_exchange(&thread->lost_samples, 0) : 0;
    if (!settings[SETTING_PAUSED])
        batch_add_losses(lost, 0);
}

static void finish_with(struct thread *thread)
{
    thread->account.observed = false;
    if (thread->account.gone) {
        SOURCES_CALL(thread_gone, (thread));
        thread_release(thread);
    }
}

/* Returns how many threads are alive. */
static size_t observe_all(bool thorough)
{
    size_t alive = 0;
    int64_t now = sys_now();
    note_new_threads();
    THREADS_EACH (thread) {
        if (thread->account.seen && !thread->account.observed)
            observe(thread, thorough, now);
        alive += !thread->account.gone;
    }
    return alive;
}

void harvest(enum harvest_kind kind)
{
    modules_begin_round();
    own_memory_unlock(); /* after an mlockall that passed no wrapper */
    bool thorough = kind != HARVEST_ROUTINE;
    size_t known = observe_all(thorough) + 1;
    if (!harvest_ends_brief_process(kind) && tasks_adopt_unknown(known))
        observe_all(thorough);

    SOURCES_CALL(begin_harvest, (kind));
    THREADS_EACH (thread)
        if (thread->account.observed)
            take_records(thread);
    SOURCES_CALL(harvest, (kind));

    THREADS_EACH (thread)
        finish_with(thread);
    modules_end_round(batch_number());
}
