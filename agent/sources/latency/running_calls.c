/* Judges each open call by its stack. Runs in the sender, while threads open and close calls. */
#include "agent/sources/latency/running_calls.h"

#include <sys/auxv.h>

#include "agent/base/tally.h"
#include "agent/record/position.h"
#include "agent/record/stack.h"
#include "agent/sources/latency/call_clock.h"
#include "agent/sources/latency/timed_thread.h"
#include "agent/unwind/memory.h"
#include "common/durations.h"

/* A call is reported from the first age when someone asks, and otherwise from the second. */
enum { LEAST_ASKED_AGE_NS = 10 * NS_PER_MS, LEAST_AGE_NS = NS_PER_SECOND };
enum { REPEAT_MS = 5000, DEEPEST_JUDGED = 1 << 20 };

/* Both tallies are by thread and function, for the oldest such call. */
enum { KEY_THREAD, KEY_FUNCTION, KEY_WORDS };
enum { STARTED, REPORTED_MS };

static struct tally running, reported;
static uintptr_t main_stack_top;
static int64_t latest_ms;

void running_calls_start(void)
{
    bytes_zero(&running, sizeof running);
    bytes_zero(&reported, sizeof reported);
    if (!main_stack_top) /* a forked child knows it */
        main_stack_top = getauxval(AT_RANDOM);
}

static bool still_returns_through_stub(uint64_t state, uint32_t function)
{
    uintptr_t address;
    if (!sys_peek(&address, call_return_word(state), sizeof address))
        return false;
    for (int depth = 0; depth < MOST_TAIL_CALLS && is_return_stub(address); depth++) {
        if (return_stub_function(address) == function)
            return true;
        address = return_stub_next(address);
    }
    return false;
}

/* A guard page or a gap lies between a thread's stack and any other. */
static bool reaches(uintptr_t word, uintptr_t top)
{
    char byte;
    if (top - word > DEEPEST_JUDGED)
        return false;
    while (word < top && sys_peek(&byte, word, sizeof byte))
        word += MEMORY_BLOCK;
    return word >= top;
}

/* After a jump or an exception, the return address stays until something overwrites it. It shows
 * that the call is over if the thread has since been seen further up the same stack. */
static bool was_jumped_over(struct open_call *call, struct thread *thread, uintptr_t word)
{
    uintptr_t sp = 0, pc, own_top = timed_thread_of(thread)->thread_storage;
    if (call->marks & CALL_IS_ON_OTHER_STACK)
        return false;
    if (position_read(thread, &sp, &pc) <= 0)
        sp = call->marks & CALL_WAS_CHECKED ? thread->seen_sp : 0;
    if (sp <= word + sizeof word)
        return false;
    if (reaches(word, own_top))
        return sp < own_top;
    if (reaches(word, main_stack_top))
        return sp < main_stack_top;
    call->marks |= CALL_IS_ON_OTHER_STACK;
    return false;
}

static void report_loss(struct thread *thread, uint32_t function, enum call_loss loss)
{
    if (!settings[SETTING_PAUSED])
        timed_function_report(thread, function, loss,
                              &(struct batch_sample){.metric = METRIC_LATENCY, .count = 1});
}

static void remove_call(struct open_call *call, uint64_t state, enum call_loss loss)
{
    if (!atomic_compare_exchange_strong(&call->state, &state, CALL_CLOSING))
        return;
    if (call->started && !(call->marks & CALL_WAS_COUNTED))
        report_loss(call->thread, call->function, loss);
    open_call_close(call);
}

static void note_running(struct thread *thread, uint32_t function, uint64_t started)
{
    uint64_t key[KEY_WORDS] = {(uintptr_t)thread, function};
    struct tally_entry *entry = tally_get(&running, key, KEY_WORDS, SIZE_MAX);
    if (entry && (!entry->values[STARTED] || started < (uint64_t)entry->values[STARTED]))
        entry->values[STARTED] = (int64_t)started;
}

/* One that was jumped over stays listed, since it may after all be a coroutine's whose stack lies
 * inside the thread's. */
static void review(struct open_call *call, uint64_t state, uint64_t now, bool is_ending)
{
    uint64_t started = call->started;
    struct thread *thread = call->thread;
    uint32_t function = call->function;
    if (!started || call->state != state || !thread->account.seen)
        return;
    bool is_quiet = call->marks & CALL_WAS_CHECKED && !thread->account.used_ns;
    if (thread->account.gone || (!is_quiet && !still_returns_through_stub(state, function))) {
        remove_call(call, state, CALL_NEVER_RETURNED);
        return;
    }
    if (!timed_functions[function].is_on || is_ending) {
        remove_call(call, state, CALL_OUTLASTED_TIMING);
        return;
    }
    if (call->marks & CALL_WAS_COUNTED || call_clock_between(started, now) < LEAST_ASKED_AGE_NS)
        return;
    bool is_over = !is_quiet && was_jumped_over(call, thread, call_return_word(state));
    if (call->state != state || call->started != started)
        return;
    call->marks |= CALL_WAS_CHECKED | (is_over ? CALL_WAS_COUNTED : 0);
    if (is_over)
        report_loss(thread, function, CALL_NEVER_RETURNED);
    else
        note_running(thread, function, started);
}

/* With an age of 0, it says that the call is over. */
static void report_age(const struct tally_entry *entry, uint64_t age_ns)
{
    static uint64_t addresses[WIRE_MAX_DEPTH];
    struct thread *thread = (struct thread *)entry->key[KEY_THREAD];
    uint32_t function = (uint32_t)entry->key[KEY_FUNCTION];
    struct batch_sample sample = {.metric = METRIC_RUNNING,
                                  .amount = latest_ms,
                                  .count = age_ns / NS_PER_MS,
                                  .addresses = addresses};
    struct unwind_result stack = {.addresses = addresses, .capacity = WIRE_MAX_DEPTH - 1};
    uintptr_t sp, pc;
    if (age_ns && position_read(thread, &sp, &pc) > 0)
        unwind_blocked(pc, sp, &stack);
    for (size_t i = 0; i < stack.timed_count && !sample.depth; i++)
        if (return_stub_function(stack.timed[i].stub) == function)
            sample.depth = stack_translate(addresses, stack.depth, stack.whole);
    timed_function_report(thread, function, 0, &sample);
}

static void report_changes(enum harvest_kind kind, uint64_t now)
{
    int64_t now_ms = call_clock_epoch_ms(now);
    latest_ms = GREATER(now_ms, latest_ms + 1);
    TALLY_EACH (old, &reported) {
        struct tally_entry *entry = tally_get(&running, old->key, KEY_WORDS, 0);
        if (entry && entry->values[STARTED] == old->values[STARTED])
            entry->values[REPORTED_MS] = old->values[REPORTED_MS];
        else if (old->values[REPORTED_MS])
            report_age(old, 0);
    }
    latest_ms++;
    TALLY_EACH (entry, &running) {
        uint64_t age_ns = call_clock_between((uint64_t)entry->values[STARTED], now);
        bool is_due = age_ns >= LEAST_AGE_NS && now_ms - entry->values[REPORTED_MS] >= REPEAT_MS;
        if ((is_due || kind != HARVEST_ROUTINE) && !settings[SETTING_PAUSED]) {
            report_age(entry, age_ns);
            entry->values[REPORTED_MS] = now_ms;
        }
    }
}

void running_calls_review(enum harvest_kind kind)
{
    uint64_t now = call_clock_now();
    for (struct open_call *call = open_calls; call < open_calls + OPEN_CALLS + OPEN_CALL_PROBES;
         call++) {
        uint64_t state = RELAXED_LOAD(&call->state);
        if (call_return_word(state))
            review(call, state, now, kind == HARVEST_FINAL);
    }
    if (running.count || reported.count)
        report_changes(kind, now);
    THREADS_EACH (thread) {
        thread->seen_sp = 0;
        if (!settings[SETTING_WALL])
            position_close(thread);
    }
    struct tally old = reported;
    reported = running;
    running = old;
    tally_clear(&running);
}

void running_calls_free(void)
{
    tally_free(&running);
    tally_free(&reported);
}
