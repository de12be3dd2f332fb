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
};

/* The first look at a thread in some watch. */
struct thread_watch {
    int64_t began_ns;
    int tid;
    int64_t user_ns;
};

DEFINE_PART(thread, thread_watch, watch_of);

static struct {
    int64_t began_ns;
    bool is_on;
    bool has_searched;
    int64_t retry_ns, retry_pause_ns;
} watch;

static bool may_preempt_itself;

/* The kernel's tick has kept finding it in user mode, which works while sampling is paused. */
static bool has_made_progress(const struct thread *thread)
{
    struct thread_watch *first = watch_of(thread);
    struct thread_times times = {.cpu_ns = -1, .ticked_user_ns = -1};
    thread_read_times(thread->tid, &times);
    if (first->began_ns != watch.began_ns || first->tid != thread->tid || first->user_ns < 0)
        *first = (struct thread_watch){watch.began_ns, thread->tid, times.ticked_user_ns};
    return times.ticked_user_ns - first->user_ns >= PROGRESS_NS;
}

static void begin_watch(bool has_searched)
{
    watch.began_ns = sys_now();
    watch.is_on = true;
    watch.has_searched = has_searched;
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
    if ((thread->routine && thread->started_ns > watch.began_ns) || thread->account.replaced ||
        is_blocked_with_whole_stack(thread))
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

static bool search_memory(void)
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
    return saved_places_visit(code, note_place);
}

static void forget_places(void)
{
    TARGETS_EACH (target) {
        sys_unmap(target->saved_places, target_saved_places_size(target));
        target->saved_places = NULL;
    }
}

static void end_watch(void)
{
    forget_places();
    watch.is_on = false;
    watch.retry_ns = sys_now() + watch.retry_pause_ns;
    watch.retry_pause_ns += LESSER(watch.retry_pause_ns, INT64_MAX / 1024);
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

/* A task may go on while memory is searched, so the threads are watched again afterwards. */
static void advance_watch(void)
{
    enum sighting least = least_sighting();
    if (least == SIGHTING_NONE)
        return;
    if (watch.has_searched || (least == SIGHTING_WHOLE && !may_preempt_itself)) {
        clear_relays();
        end_watch();
    } else if (search_memory()) {
        begin_watch(true);
    } else {
        end_watch();
    }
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

void relays_try_to_clear(int64_t wait_ns)
{
    static const _Atomic uint32_t never;
    if (!review_targets())
        return;
    bool is_new = targets_committed_ns > watch.began_ns;
    if (is_new)
        watch.retry_pause_ns = FIRST_RETRY_NS;
    if (is_new || (wait_ns && (!watch.is_on || watch.has_searched)) ||
        (!watch.is_on && sys_now() >= watch.retry_ns)) {
        forget_places();
        begin_watch(false);
    }
    for (int64_t deadline = sys_now() + wait_ns; watch.is_on;) {
        bool had_searched = watch.has_searched;
        advance_watch();
        if (watch.has_searched != had_searched)
            deadline = sys_now() + wait_ns;
        else if (watch.is_on && sys_now() >= deadline)
            return;
        else if (watch.is_on)
            sys_wait(&never, 0, sys_now() + LOOK_INTERVAL_NS);
    }
}
