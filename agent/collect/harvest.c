/* Reads each thread's clocks, samples and counts. Runs in the sender. */
#include "agent/collect/harvest.h"

#include <stdatomic.h>
#include <time.h>

#include "agent/base/own_memory.h"
#include "agent/collect/stack.h"
#include "agent/collect/tasks.h"
#include "agent/collect/wall.h"
#include "agent/count/gmon.h"
#include "agent/mode.h"
#include "agent/modules/modules.h"
#include "agent/sample/handlers.h"
#include "agent/sample/sampler.h"

static bool any_found_by_scan;

/* A thread that was found by a scan may then make a record of its own, in its first hook. */
static void replace_twin(struct thread *thread)
{
    THREADS_EACH (twin) {
        struct thread_account *account = &twin->account;
        if (twin == thread || twin->tid != thread->tid || !twin->found_by_scan || account->replaced)
            continue;
        sampler_remove(twin);
        account->replaced = true;
        thread->started_ns = LESSER(thread->started_ns, twin->started_ns);
        thread->account.id = account->id;
        thread->account.batch = account->batch;
        thread->account.entry = account->entry;
        thread->account.times = account->times;
        thread->account.watched_until = account->watched_until;
    }
}

static void meet_new_threads(void)
{
    THREADS_EACH (thread) {
        if (thread->account.seen)
            continue;
        thread->account.seen = true;
        any_found_by_scan |= thread->found_by_scan;
        if (any_found_by_scan && !thread->found_by_scan)
            replace_twin(thread);
    }
}

static void charge(struct thread *thread, const struct thread_times *now)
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
    ledger_charge(thread, cpu_ns);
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

static void tune(struct thread *thread)
{
    int result = sampler_tune(thread);
    if (result < 0 && result != -EINVAL && result != -ESRCH)
        batch_add_note(result == -EAGAIN
                           ? "a thread got no timer, so its time is [unsampled]: raise ulimit -i"
                           : "timer_create is not allowed, so time is [unsampled]");
}

/* The ring's end is read before the clock, so that no sample is paid for before it is charged. */
static void observe(struct thread *thread, bool thorough, int64_t now)
{
    struct thread_account *account = &thread->account;
    struct thread_times times = account->times;
    account->ring_end = thread->ring.written;
    account->gone = account->replaced || !thread_read_times(thread->tid, &times);
    bool ending = thread->state == THREAD_ENDING;
    if (account->gone)
        account->ring_end = thread->ring.written;
    else if (!ending)
        tune(thread);
    if (ending && thread->final_times.cpu_ns > times.cpu_ns)
        times = thread->final_times;

    if (refresh_identity(thread, ending, thorough, now))
        batch_add_thread(thread, 0, 0);
    account->ran = times.cpu_ns > account->times.cpu_ns;
    if (account->ran && !mode.paused)
        charge(thread, &times);
    account->times = times;
    account->observed = true;
}

static void take_sample(struct thread *thread, struct ring_sample *taken, size_t remaining)
{
    uint64_t *addresses = ring_addresses(taken);
    struct batch_sample sample = {
        WIRE_METRIC_CPU,
        ledger_pay(thread, (int64_t)taken->periods * taken->period_ns),
        taken->periods,
        ring_labels(taken),
        taken->label_words,
        addresses,
        stack_translate(addresses, taken->depth, taken->whole),
    };
    if (sample.ns) {
        batch_add_sample(thread, &sample);
        gmon_add_time(addresses[0], sample.ns);
    }
    if (thread->account.running_ns)
        wall_share(thread, &sample, remaining);
}

static void take_samples(struct thread *thread)
{
    struct ring *ring = &thread->ring;
    for (size_t remaining = ring_count(ring, thread->account.ring_end); remaining; remaining--) {
        struct ring_sample *sample = ring_peek(ring);
        if (!mode.paused)
            take_sample(thread, sample, remaining);
        ring_release(ring);
    }
    uint64_t lost = thread->lost_samples ? atomic_exchange(&thread->lost_samples, 0) : 0;
    if (!mode.paused)
        batch_add_losses(lost, 0);
}

/* Both ends are return addresses, and a call can be the last instruction of its function. */
static void take_count(struct thread *thread, const struct arc *arc, uint64_t count)
{
    uintptr_t caller = arc->caller - 1, callee = arc->callee - 1;
    struct module *module = modules_find(callee);
    if (!module) {
        batch_add_losses(0, mode.paused ? 0 : count);
        return;
    }
    bool is_block = arc->caller == ARC_BLOCK_CALLER;
    if (!is_block && !(module->wire.flags & (WIRE_MODULE_HOOKED | WIRE_MODULE_PATCHABLE))) {
        module->wire.flags |= WIRE_MODULE_HOOKED;
        module->sent = false;
    }
    if (mode.paused) /* The daemon must still learn that the module's hook works. */
        return;
    uint64_t from = is_block ? BATCH_NO_CALLER : module_address(modules_find(caller), caller);
    batch_add_count(thread, from, module_address(module, callee), count);
    gmon_add_count(from, module_address(module, callee), count);
}

static void take_counts(struct thread *thread)
{
    for (struct arc_table *table = thread->arcs; table; table = table->older) {
        for (struct arc *arc = table->slots, *end = arc_table_end(table); arc < end; arc++) {
            uint64_t count = atomic_load_explicit(&arc->count, memory_order_acquire);
            if (count == arc->collected)
                continue;
            take_count(thread, arc, count - arc->collected);
            arc->collected = count;
        }
    }
}

static void take_all(struct thread *thread, enum settling settling)
{
    struct thread_account *account = &thread->account;
    take_samples(thread);
    if (account->ran || account->gone)
        take_counts(thread);
    if (mode.wall)
        wall_report(thread, account->ended_ns || account->gone || settling == SETTLE_FINAL);
    account->observed = false;
    if (account->gone) {
        ledger_close(thread);
        wall_close(thread);
        sampler_remove(thread);
        thread_release(thread);
    }
}

static size_t observe_all(bool thorough)
{
    size_t alive = 0;
    int64_t now = sys_now();
    meet_new_threads();
    THREADS_EACH (thread) {
        if (thread->account.seen && !thread->account.observed)
            observe(thread, thorough, now);
        alive += !thread->account.gone;
    }
    return alive;
}

/* Makes up for what the host did without passing through a wrapper. */
static void catch_up_with_host(void)
{
    enum { ROUNDS_PER_REVIEW = 16 };
    static unsigned rounds;
    sampler_claim_signal();
    own_memory_unlock();
    if (++rounds % ROUNDS_PER_REVIEW == 0)
        handlers_review();
}

/* Its unknown threads are not worth a visit to /proc. Their time is [unsampled] either way. */
static bool ends_a_brief_process(enum settling settling)
{
    enum { BRIEF_CPU_NS = 20 * NS_PER_MS };
    return settling == SETTLE_FINAL && sys_clock(CLOCK_PROCESS_CPUTIME_ID) < BRIEF_CPU_NS;
}

void harvest(enum settling settling)
{
    modules_begin_round();
    catch_up_with_host();
    bool thorough = settling != SETTLE_ROUTINE;
    size_t known = observe_all(thorough) + 1;
    if (!ends_a_brief_process(settling) && tasks_adopt_strangers(known))
        observe_all(thorough);
    if (mode.wall && !mode.paused && thorough)
        wall_look();
    ledger_read_process();

    THREADS_EACH (thread)
        if (thread->account.observed)
            take_all(thread, settling);
    uint64_t lost = atomic_exchange(&arcs_lost, 0);
    if (!mode.paused) {
        batch_add_losses(0, lost);
        ledger_settle(settling);
    }
    modules_end_round(batch_number());
}
