/* Opens and closes a timed call. Runs in the hook, which a signal handler may re-enter. */
#include "agent/record/enclosing_calls.h"
#include "agent/record/record.h"
#include "agent/sources/latency/call_clock.h"
#include "agent/sources/latency/hook_layout.h"
#include "agent/sources/latency/timed_thread.h"
#include "common/durations.h"

/* Taking a stack costs a few microseconds. Past this many in a round, only calls that are long
 * enough not to feel it have theirs taken. */
enum { CHEAP_STACKS = 256, LONG_CALL_NS = 200000 };

#define LIES_AT(type, member, offset)                                                              \
    _Static_assert(offsetof(struct type, member) == (offset), "timing.S knows this")

LIES_AT(open_call, state, OPEN_STATE);
LIES_AT(open_call, started, OPEN_STARTED);
LIES_AT(open_call, thread, OPEN_THREAD);
LIES_AT(open_call, function, OPEN_FUNCTION);
LIES_AT(thread, outermost_call, THREAD_OUTERMOST);
LIES_AT(timed_thread, thread, TIMED_THREAD);
LIES_AT(timed_thread, serial, TIMED_SERIAL);
LIES_AT(timed_thread, kept.may_add, TIMED_MAY_KEEP);
LIES_AT(timed_thread, histograms, TIMED_HISTOGRAMS);
LIES_AT(timed_thread, histograms.pending, TIMED_PENDING);
LIES_AT(timed_thread, histograms.cursor, TIMED_CURSOR);
LIES_AT(timed_thread, histograms.round, TIMED_ROUND);
LIES_AT(timed_thread, histograms.shortcut_keys, TIMED_SHORTCUT_KEYS);
LIES_AT(timed_thread, histograms.shortcut_ends, TIMED_SHORTCUT_ENDS);
LIES_AT(shortcut_end, limit_ns, SHORTCUT_LIMIT);
LIES_AT(shortcut_end, cell, SHORTCUT_CELL);
LIES_AT(cell, calls, CELL_CALLS);
LIES_AT(cell, total_ns, CELL_TOTAL);
LIES_AT(timed_function, hook.next, FUNCTION_NEXT);
LIES_AT(call_clock, scale, CLOCK_SCALE);
_Static_assert(sizeof(struct open_call) == 1 << OPEN_SIZE_BITS &&
                   OPEN_CALL_BITS == OPEN_HASH_BITS && SHORTCUT_BITS == TIMED_SHORTCUT_BITS &&
                   BUCKET_BITS == 5 && sizeof(struct timed_function) == FUNCTION_SIZE,
               "timing.S knows these");

#define SELDOM __attribute__((noinline, cold))

_Atomic bool timing_is_on;
_Atomic uint64_t timed_calls_lost;

/* timing.S reads these. It declines a call whose stack pointer has any of those bits, which
 * are all bits unless timing is on, and by the CPU's counter. */
_Atomic uint64_t timing_declined_bits = UINT64_MAX;
THREAD_LOCAL struct timed_thread *own_timed_thread;

struct timed_part {
    struct timed_thread *_Atomic timed;
};

DEFINE_PART(thread, timed_part, part_of);

struct timed_thread *timed_thread_of(const struct thread *thread)
{
    return part_of(thread)->timed;
}

void timing_switch(bool is_on)
{
    timing_is_on = is_on;
    bool is_quick = is_on && call_clock.suits_quick_paths;
    timing_declined_bits = is_quick ? ~CALL_PLACE_MASK | (MOST_TAIL_CALLS - 1) : UINT64_MAX;
}

void timed_thread_forget(void)
{
    own_timed_thread = NULL;
}

void timed_thread_note_new_labels(void)
{
    if (own_timed_thread)
        histograms_forget_labels(&own_timed_thread->histograms);
}

SELDOM static struct timed_thread *make_mine(void)
{
    struct thread *thread = thread_current();
    if (!thread)
        return NULL;
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    struct timed_thread *timed = timed_thread_of(thread);
    if (timed || (timed = sys_map(sizeof *timed))) {
        timed->thread = thread;
        timed->thread_storage = (uintptr_t)&own_timed_thread;
        timed->kept.may_add = true;
        histograms_forget_labels(&timed->histograms);
        part_of(thread)->timed = own_timed_thread = timed;
    }
    sys_signal_mask(signals);
    return timed;
}

static struct timed_thread *mine(void)
{
    return own_timed_thread ? own_timed_thread : make_mine();
}

static inline struct cell *count(struct timed_thread *timed, uint32_t function, unsigned bucket,
                                 uint64_t ns)
{
    struct cell *cell =
        timed ? histograms_find(&timed->histograms, &timed->thread->labels, function, bucket)
              : NULL;
    if (cell)
        cell_add(cell, ns);
    else
        timed_calls_lost++;
    return cell;
}

SELDOM static void count_loss(struct timed_thread *timed, uint32_t function, enum call_loss loss)
{
    count(timed, function, loss, 0);
}

/* A call that is still listed at this very place was left without returning. */
SELDOM static bool take_over(struct timed_thread *timed, struct open_call *call, uint64_t old,
                             uint64_t state)
{
    if (!atomic_compare_exchange_strong(&call->state, &old, CALL_CLOSING))
        return false;
    if (call->started && !(call->marks & CALL_WAS_COUNTED))
        count_loss(timed, call->function, CALL_NEVER_RETURNED);
    call->started = 0;
    call->state = state;
    return true;
}

static inline bool is_free_for(const struct thread *thread, struct open_call *call, uint64_t state)
{
    return !state || (state == CALL_KEPT && call->thread == thread);
}

static inline struct open_call *claim(struct timed_thread *timed, uint64_t place)
{
    uint64_t state = (timed->serial += CALL_SERIAL_STEP) | place;
    struct open_call *call = open_calls_near(place);
    for (const struct open_call *end = call + OPEN_CALL_PROBES; call < end; call++) {
        uint64_t old = call->state;
        if (is_free_for(timed->thread, call, old)
                ? atomic_compare_exchange_strong(&call->state, &old, state | old)
                : (old & CALL_PLACE_MASK) == place && take_over(timed, call, old, state))
            return call;
    }
    return NULL;
}

static inline void note_outermost(struct thread *thread, struct open_call *call, uint64_t place)
{
    const struct open_call *known = RELAXED_LOAD(&thread->outermost_call);
    if (!known || call_return_word(RELAXED_LOAD(&known->state)) < call_return_word(place) ||
        RELAXED_LOAD(&known->thread) != thread)
        RELAXED_STORE(&thread->outermost_call, call);
}

__attribute__((flatten)) bool timing_enter(uintptr_t words[2])
{
    uint32_t function = (uint32_t)words[0];
    uintptr_t return_address = words[1];
    words[0] = RELAXED_LOAD(&timed_functions[function].hook.next);
    if (!atomic_load_explicit(&timing_is_on, memory_order_acquire))
        return false;

    struct timed_thread *timed = mine();
    uint64_t place = timed ? call_place((uintptr_t)&words[1], return_address) : 0;
    uintptr_t stub = place ? return_stub_for(function, return_address) : 0;

    /* First, since the sender takes an open call with another return address to be over. */
    *(volatile uintptr_t *)&words[1] = stub ? stub : return_address;
    struct open_call *call = stub ? claim(timed, place) : NULL;
    if (!call) {
        words[1] = return_address;
        count_loss(timed, function, CALL_FOUND_NO_ROOM);
        return false;
    }
    RELAXED_STORE(&call->thread, timed->thread);
    RELAXED_STORE(&call->ticket, 0);
    RELAXED_STORE(&call->function, (uint16_t)function);
    RELAXED_STORE(&call->marks, 0);
    if (RELAXED_LOAD(&timed->kept.may_add) && call == open_calls_near(place) &&
        !(call->state & CALL_KEPT))
        kept_entries_offer(&timed->kept, call);
    note_outermost(timed->thread, call, place);
    atomic_store_explicit(&call->started, call_clock_now(), memory_order_release);
    return true;
}

struct slow_call {
    struct record record;
    uintptr_t return_address;
};

static void record_slow_call(void *argument)
{
    const struct slow_call *call = argument;
    record_call(&call->record, call->return_address);
}

static void rank(struct longest_calls *longest, uint64_t ns)
{
    size_t at = SLOWEST_EACH_ROUND - 1;
    for (; at && ns > RELAXED_LOAD(&longest->ns[at - 1]); at--)
        RELAXED_STORE(&longest->ns[at], RELAXED_LOAD(&longest->ns[at - 1]));
    RELAXED_STORE(&longest->ns[at], ns);
}

/* In a recursion, every call on the way out is the longest yet. */
static bool is_inside_itself(const struct thread *thread, uint32_t function, uintptr_t word)
{
    const struct open_call *outermost = thread->outermost_call;
    return outermost && outermost->thread == thread && outermost->function == function &&
           call_return_word(outermost->state) > word;
}

/* The host's stack may be a coroutine's, with no room for a walk. Samples come first in the ring.
 */
SELDOM static void take_stack(struct timed_thread *timed, uint32_t function, unsigned row,
                              uint64_t started, uint64_t ns, const uintptr_t *return_word)
{
    struct thread *thread = timed->thread;
    if (is_inside_itself(thread, function, (uintptr_t)return_word))
        return;
    rank(&timed->longest[row], ns);
    if (thread->is_recording || thread->ring.written - thread->ring.read > RING_WORDS / 4 ||
        (++timed->stacks_taken > CHEAP_STACKS && ns < LONG_CALL_NS))
        return;
    struct slow_call call;
    bytes_zero(&call, sizeof call);
    call.record.metric = METRIC_SLOWEST;
    call.record.amount = (int64_t)ns;
    call.record.detail = slowest_detail(started, row, function);
    call.return_address = real_return_address(*return_word);
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    arch_call_on_stack(&call, record_slow_call, thread->handler_stack_top);
    sys_signal_mask(signals);
}

/* A call that is not listed was counted by whoever took it off, or began before a fork. */
__attribute__((flatten)) void timing_leave(struct timed_return *frame)
{
    uint64_t now = frame->now ? frame->now : call_clock_now();
    uintptr_t *return_word = &frame->return_word;
    uintptr_t stub = return_stubs.code + (uintptr_t)frame->stub_index * RETURN_INDEX_SCALE;
    uintptr_t return_address = return_stub_next(stub);
    uint32_t function = return_stub_function(stub);
    uint64_t place = call_place((uintptr_t)return_word, return_address);
    struct open_call *call = place ? open_call_at(place) : NULL;
    bool is_listed = call && RELAXED_LOAD(&call->function) == function;
    uint64_t started = is_listed ? RELAXED_LOAD(&call->started) : 0;
    uint64_t ns = call_clock_between(started, now);
    if (started) {
        uint32_t ticket = RELAXED_LOAD(&call->ticket);
        if (ticket)
            enclosing_call_returned(ticket, ns);
        open_call_close(call);
    }
    atomic_signal_fence(memory_order_seq_cst);
    *return_word = return_address;
    if (!started)
        return;

    struct timed_thread *timed = mine();
    if (!RELAXED_LOAD(&timing_is_on)) {
        count_loss(timed, function, CALL_OUTLASTED_TIMING);
        return;
    }
    const struct cell *cell = count(timed, function, duration_bucket(ns), ns);
    if (!cell)
        return;
    const _Atomic uint64_t *least_ranked_ns = &timed->longest[cell->row].ns[SLOWEST_EACH_ROUND - 1];
    if (ns > RELAXED_LOAD(least_ranked_ns))
        take_stack(timed, function, cell->row, started, ns, return_word);
    if (call_clock.suits_quick_paths)
        histograms_add_shortcut(&timed->histograms, cell, least_ranked_ns);
}
