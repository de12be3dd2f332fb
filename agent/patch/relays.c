/* Waits until nothing can go on at an idle relay. Runs in the sender.
 *
 * The jumps to those are gone, so a thread that is seen elsewhere stays elsewhere. A running thread
 * is seen by its next sample, and a blocked one from outside, so that neither is disturbed.
 *
 * A signal may also have interrupted a thread at a relay. Its frame is then on that thread's stack,
 * unless the handler has switched stacks. Where that cannot be ruled out, or a stack cannot be
 * walked, memory is searched, and a relay stays while any word holds its address. */
#include "agent/patch/relays.h"

#include "agent/modules/modules.h"
#include "agent/patch/commit.h"
#include "agent/patch/saved_places.h"
#include "agent/record/position.h"
#include "agent/record/tasks.h"
#include "agent/settings/settings.h"
#include "agent/unwind/unwind.h"

enum {
    LOOK_INTERVAL_NS = NS_PER_MS,
    PROGRESS_NS = 30 * NS_PER_MS, /* three of the slowest ticks */
    FIRST_RETRY_NS = 250 * NS_PER_MS,
    SEARCH_SLICE_NS = 10 * NS_PER_MS,
    SEARCH_WAIT_NS = 4 * RELAYS_WAIT_NS,
    SEARCHES_IN_A_PAUSE = 100, /* at least, before another attempt */
};

/* The first look at a thread in some watch. */
struct thread_watch {
    int64_t began_ns;
    int tid;
    int64_t user_ns;
};

DEFINE_PART(thread, thread_watch, watch_of);

/* A task may go on while memory is searched, so the threads are watched again afterwards. */
enum phase { PHASE_NONE, PHASE_FIRST_WATCH, PHASE_SEARCH, PHASE_SECOND_WATCH };

static struct {
    enum phase phase;
    int64_t began_ns;
    int64_t watch_began_ns;
    struct place_search search;
    int64_t search_ns; /* that its slices have taken */
    bool search_has_failed;
    int64_t retry_ns, retry_pause_ns;
} attempt;

static bool may_preempt_itself;

/* The kernel's tick has kept finding it in user mode, which works while sampling is paused. */
static bool has_made_progress(const struct thread *thread)
{
    struct thread_watch *first = watch_of(thread);
    struct thread_times times = {.cpu_ns = -1, .ticked_user_ns = -1};
    thread_read_times(thread->tid, &times);
    if (first->began_ns != attempt.watch_began_ns || first->tid != thread->tid ||
        first->user_ns < 0)
        *first = (struct thread_watch){attempt.watch_began_ns, thread->tid, times.ticked_user_ns};
    return times.ticked_user_ns - first->user_ns >= PROGRESS_NS;
}

static void begin_watch(enum phase phase)
{
    attempt.watch_began_ns = sys_now();
    attempt.phase = phase;
    THREADS_EACH (thread)
        thread->sighting = SIGHTING_NONE;
}

static bool is_blocked_with_whole_stack(struct thread *thread)
{
    static uintptr_t addresses[WIRE_MAX_DEPTH];
    struct unwind_result stack = {.addresses = addresses, .capacity = LENGTH_OF(addresses)};
    uintptr_t sp, pc;
    int64_t cpu_ns = sys_clock(thread_clock(thread->tid));
    if (cpu_ns < 0)
        return cpu_ns == -EINVAL; /* it is gone */
    int found = position_read(thread, &sp, &pc);
    if (!settings[SETTING_WALL])
        position_close(thread);
    if (found <= 0)
        return false;
    unwind_blocked(pc, sp, &stack);
    return stack.whole && !stack.at_relay && sys_clock(thread_clock(thread->tid)) == cpu_ns;
}

static enum sighting look_at(struct thread *thread)
{
    if ((thread->routine && thread->started_ns > attempt.watch_began_ns) ||
        thread->account.replaced || is_blocked_with_whole_stack(thread))
        return SIGHTING_WHOLE;
    bool has_moved = thread->sighting || has_made_progress(thread) || tasks_is_asleep(thread->tid);
    return has_moved ? SIGHTING_TOP : SIGHTING_NONE;
}

static enum sighting least_sighting(void)
{
    enum sighting least = threads_starting ? SIGHTING_NONE : SIGHTING_WHOLE;
    THREADS_EACH (thread) {
        if (thread->sighting != SIGHTING_WHOLE)
            thread_note_sighting(thread, look_at(thread));
        least = LESSER(least, thread->sighting);
    }
    return least;
}

static void note_place(uintptr_t place)
{
    TARGETS_EACH (target) {
        uint64_t offset = place - target->survey.address;
        if (offset < target->survey.code_size && target->saved_places)
            target->saved_places[offset / 8] |= 1U << offset % 8;
    }
}

static bool begin_search(void)
{
    struct address_range code = {UINTPTR_MAX, 0};
    TARGETS_EACH (target) {
        if (!target->has_idle_relays)
            continue;
        if (!(target->saved_places = sys_map(target_saved_places_size(target))))
            return false;
        code.start = LESSER(code.start, target->survey.address);
        code.end = GREATER(code.end, target_address(target, target->survey.code_size));
    }
    bytes_zero(&attempt.search, sizeof attempt.search);
    attempt.search.code = code;
    attempt.search.visit = note_place;
    attempt.phase = PHASE_SEARCH;
    return true;
}

static void forget_places(void)
{
    TARGETS_EACH (target) {
        sys_unmap(target->saved_places, target_saved_places_size(target));
        target->saved_places = NULL;
    }
}

static void begin_attempt(void)
{
    forget_places();
    begin_watch(PHASE_FIRST_WATCH);
    attempt.began_ns = attempt.watch_began_ns;
    attempt.search_ns = 0;
}

static void end_attempt(bool search_has_failed)
{
    relays_give_up();
    attempt.search_has_failed = search_has_failed;
    attempt.retry_pause_ns =
        GREATER(attempt.retry_pause_ns, SEARCHES_IN_A_PAUSE * attempt.search_ns);
    attempt.retry_ns = sys_now() + attempt.retry_pause_ns;
    attempt.retry_pause_ns += LESSER(attempt.retry_pause_ns, INT64_MAX / 1024);
}

static void clear_relays(void)
{
    TARGETS_EACH (target) {
        bool has_any = target->has_idle_relays;
        target->has_idle_relays = false;
        if (has_any && modules_is_settled(target->module))
            commit_clear_idle_relays(target);
    }
}

static void advance_watch(void)
{
    enum sighting least = least_sighting();
    if (least == SIGHTING_NONE)
        return;
    if (attempt.phase == PHASE_SECOND_WATCH || (least == SIGHTING_WHOLE && !may_preempt_itself)) {
        clear_relays();
        end_attempt(false);
    } else if (!begin_search()) {
        end_attempt(true);
    }
}

static void advance_search(void)
{
    int64_t began_ns = sys_now();
    enum search_outcome outcome = saved_places_search(&attempt.search, SEARCH_SLICE_NS);
    attempt.search_ns += sys_now() - began_ns;
    if (outcome == SEARCH_IS_DONE)
        begin_watch(PHASE_SECOND_WATCH);
    else if (outcome == SEARCH_HAS_FAILED)
        end_attempt(true);
}

/* Takes one slice of the search at most. */
static void advance(void)
{
    if (attempt.phase == PHASE_FIRST_WATCH)
        advance_watch();
    if (attempt.phase == PHASE_SEARCH)
        advance_search();
    if (attempt.phase == PHASE_SECOND_WATCH)
        advance_watch();
}

/* Handlers come and go, so they are looked at for as long as a relay may be in use. */
static bool review_targets(void)
{
    bool any_is_idle = false, any_is_patched = false;
    TARGETS_EACH (target) {
        any_is_idle |= target->has_idle_relays;
        any_is_patched |= target->is_patched || target->has_idle_relays;
        may_preempt_itself |= target->may_switch_stacks;
    }
    may_preempt_itself = may_preempt_itself || (any_is_patched && saved_places_may_exist());
    return any_is_idle;
}

bool relays_continue(void)
{
    static const _Atomic uint32_t never;
    if (attempt.phase != PHASE_NONE && attempt.phase != PHASE_SEARCH)
        sys_wait(&never, 0, sys_now() + LOOK_INTERVAL_NS);
    advance();
    return attempt.phase != PHASE_NONE;
}

void relays_give_up(void)
{
    forget_places();
    attempt.phase = PHASE_NONE;
}

static void begin_attempt_if(bool is_due)
{
    bool is_new = targets_committed_ns > attempt.began_ns;
    if (is_new)
        attempt.retry_pause_ns = FIRST_RETRY_NS;
    if (!review_targets())
        relays_give_up();
    else if (is_new || is_due)
        begin_attempt();
}

/* What a finished search has found may be out of date. */
void relays_begin(void)
{
    begin_attempt_if(attempt.phase == PHASE_NONE || attempt.phase == PHASE_SECOND_WATCH);
    advance();
}

void relays_review(void)
{
    begin_attempt_if(attempt.phase == PHASE_NONE && sys_now() >= attempt.retry_ns);
    advance();
}

void relays_try_to_clear(void)
{
    relays_begin();
    for (enum phase phase = PHASE_FIRST_WATCH; phase <= PHASE_SECOND_WATCH; phase++) {
        int64_t deadline = sys_now() + (phase == PHASE_SEARCH ? SEARCH_WAIT_NS : RELAYS_WAIT_NS);
        while (attempt.phase == phase && sys_now() < deadline)
            relays_continue();
    }
}

enum wire_leftover relays_left(void)
{
    bool any_is_idle = false;
    TARGETS_EACH (target)
        any_is_idle |= target->has_idle_relays;
    if (!any_is_idle)
        return WIRE_LEFTOVER_NONE;
    if (attempt.phase == PHASE_NONE)
        return attempt.search_has_failed ? WIRE_LEFTOVER_UNSEARCHABLE : WIRE_LEFTOVER_FOUND;
    return attempt.phase == PHASE_SEARCH ? WIRE_LEFTOVER_SEARCH : WIRE_LEFTOVER_THREAD;
}
