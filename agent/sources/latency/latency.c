/* Switches timing, and reports each thread's histograms and slowest calls. Runs in the sender, but
 * for `start` and `after_fork`. */
#include "agent/sources/latency/latency.h"

#include <sys/mman.h>

#include "agent/modules/modules.h"
#include "agent/patch/relays.h"
#include "agent/sources/latency/call_clock.h"
#include "agent/sources/latency/held_samples.h"
#include "agent/sources/latency/running_calls.h"
#include "agent/sources/latency/timed_thread.h"
#include "common/durations.h"

/* From the start of timing until a harvest after its end, for the calls that were just ending. */
static bool needs_harvest;
static _Atomic bool watches_modules;

struct timed_module {
    bool is_announced; /* before it ran, or it was there when timing began */
    bool is_late;      /* it was found otherwise, and no note has said so yet */
};

DEFINE_PART(module, timed_module, timed_of);

static bool start(int64_t process_ns)
{
    (void)process_ns;
    held_samples_forget();
    running_calls_start();
    batch_watch_enclosed(held_samples_add);
    needs_harvest = timed_functions_any(NULL);
    timing_switch(needs_harvest);
    return true;
}

/* The open calls are the parent's to report. */
static void after_fork(void)
{
    timing_switch(false);
    timed_thread_forget();
    kept_entries_forget_all();
    if (open_calls && sys_call(SYS_madvise, open_calls, OPEN_CALLS_SIZE, MADV_DONTNEED) < 0)
        bytes_zero(open_calls, OPEN_CALLS_SIZE);
}

/* The hook takes a stack whenever a call is among the longest so far, so most are outdone. */
static void take_sample(struct thread *thread, const struct batch_sample *sample)
{
    if (sample->metric != METRIC_SLOWEST)
        return;
    uint32_t function = sample->detail % CELL_ROWS;
    size_t row = (sample->detail >> DETAIL_FIELD_BITS) % CELL_ROWS;
    const struct longest_calls *longest = &timed_thread_of(thread)->longest[row];
    if ((uint64_t)sample->amount < longest->ns[SLOWEST_EACH_ROUND - 1])
        return;
    struct batch_sample call = *sample;
    call.count = (uint64_t)call_clock_epoch_ms(slowest_started(sample->detail, call_clock_now()));
    uint8_t *turn = &timed_functions[function].turn;
    *turn = *turn % SLOWEST_TURNS + 1;
    const uint64_t head[] = {timed_function_address(function), WIRE_NUMBER(*turn)};
    timed_report(thread, head, LENGTH_OF(head), &call);
}

static void report_cell(void *context, const struct collected_cell *cell)
{
    static const _Alignas(uint64_t) char lost_labels[24] = LABEL_OVERFLOW "\0" LABEL_OVERFLOW;
    struct timed_thread *timed = context;
    for (size_t i = 0; i < SLOWEST_EACH_ROUND; i++)
        RELAXED_STORE(&timed->longest[cell->row].ns[i], 0);
    if (settings[SETTING_PAUSED])
        return;
    struct batch_sample sample = {.metric = METRIC_LATENCY,
                                  .amount = (int64_t)cell->total_ns,
                                  .count = cell->calls,
                                  .labels = cell->labels,
                                  .label_words = cell->label_words};
    if (cell->lost_labels) {
        sample.labels = (const void *)lost_labels;
        sample.label_words = sizeof lost_labels / sizeof(uint64_t);
        batch_add_note("a thread used too many sets of labels, so some timed calls have none, and "
                       "--label leaves them out");
    }
    timed_function_report(timed->thread, cell->function, cell->bucket, &sample);
    sample.metric = METRIC_SLOWEST;
    sample.amount = (int64_t)cell->longest_ns;
    sample.count = 0;
    if (sample.amount)
        timed_function_report(timed->thread, cell->function, 0, &sample);
}

static void collect(struct thread *thread)
{
    struct timed_thread *timed = timed_thread_of(thread);
    if (!timed)
        return;
    histograms_collect(&timed->histograms, thread->account.gone, report_cell, timed);
    timed->stacks_taken = 0;
    timed->kept.may_add = true;
}

static void harvest(enum harvest_kind kind)
{
    if (needs_harvest)
        call_clock_refine();
    THREADS_EACH (thread)
        if (thread->account.observed && thread->account.may_have_run)
            collect(thread);
    held_samples_release(kind);
    if (!needs_harvest)
        return;
    running_calls_review(kind);
    uint64_t lost = atomic_exchange(&timed_calls_lost, 0);
    if (!settings[SETTING_PAUSED])
        batch_add_losses(0, lost);
    needs_harvest = timing_is_on;
}

static void follow_choice(void)
{
    timing_switch(timed_functions_any(NULL));
    needs_harvest |= timing_is_on;
    MODULES_EACH (module) {
        if (timed_of(module)->is_late && timed_functions_any(module)) {
            batch_add_note(
                "a new library ran before it could be timed, so its first calls may be missing");
            *timed_of(module) = (struct timed_module){.is_announced = true};
        }
    }
}

/* True if any was not announced before. */
static bool announce_modules(void)
{
    bool any_is_new = false;
    MODULES_EACH (module) {
        if (module->loaded && !timed_of(module)->is_announced) {
            *timed_of(module) = (struct timed_module){.is_announced = true};
            any_is_new = true;
        }
    }
    return any_is_new;
}

static long take_order(const struct wire_control *order, const void *tail, size_t tail_size)
{
    if (!watches_modules)
        announce_modules();
    long timed = timed_functions_choose(tail, tail_size / sizeof(uint64_t));
    if (timed >= 0)
        watches_modules = order->value;
    follow_choice();
    relays_try_to_clear();
    return timed;
}

static void tick(void)
{
    if (!watches_modules || modules_dlclose_began())
        return;
    timed_functions_catch_up();
    MODULES_EACH (module)
        timed_of(module)->is_late = module->loaded && !timed_of(module)->is_announced;
    follow_choice();
}

static bool follows_libraries(void)
{
    return watches_modules;
}

/* It is for the daemon to name a new library's functions. */
static bool library_loaded(void)
{
    if (!watches_modules || modules_dlclose_began())
        return false;
    timed_functions_catch_up();
    bool any_is_new = announce_modules();
    follow_choice();
    return any_is_new;
}

static void stop(void)
{
    timing_switch(false);
    needs_harvest = false;
    watches_modules = false;
    timed_functions_choose(NULL, 0);
    held_samples_free();
    running_calls_free();
}

static void thread_unmapped(struct thread *thread)
{
    sys_unmap(timed_thread_of(thread), sizeof(struct timed_thread));
}

static void module_unloaded(struct module *module)
{
    timed_functions_forget(module);
    *timed_of(module) = (struct timed_module){0};
}

const struct source latency_source = {
    .start = start,
    .after_fork = after_fork,
    .stop = stop,
    .take_sample = take_sample,
    .harvest = harvest,
    .tick = tick,
    .thread_unmapped = thread_unmapped,
    .follows_libraries = follows_libraries,
    .library_loaded = library_loaded,
    .module_unloaded = module_unloaded,
    .orders = 1 << WIRE_OP_TIME,
    .take_order = take_order,
};
