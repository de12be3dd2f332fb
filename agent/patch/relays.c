/* Waits until each thread has been seen away from every relay. Runs in the sender.
 *
 * The jumps to the idle relays are gone, so a thread that is seen elsewhere stays elsewhere. The
 * whole stack must be seen, since a signal handler may be about to return to one. A running thread
 * is seen by its next sample, and a blocked one from outside, so that neither is disturbed. */
#include "agent/patch/relays.h"

#include "agent/patch/patch.h"
#include "agent/record/position.h"
#include "agent/settings/settings.h"
#include "agent/unwind/unwind.h"

enum { LOOK_INTERVAL_NS = NS_PER_MS };

static int64_t watch_began_ns;

static void begin_watch(void)
{
    watch_began_ns = sys_now();
    THREADS_EACH (thread)
        thread->is_clear_of_relays = false;
}

static bool is_blocked_elsewhere(struct thread *thread)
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

static bool are_all_clear(void)
{
    bool all = !threads_starting;
    THREADS_EACH (thread) {
        bool is_new = thread->routine && thread->started_ns > watch_began_ns;
        if (!thread->is_clear_of_relays &&
            (is_new || thread->account.replaced || is_blocked_elsewhere(thread)))
            thread->is_clear_of_relays = true;
        all &= thread->is_clear_of_relays;
    }
    return all;
}

void relays_try_to_clear(int64_t wait_ns)
{
    static const _Atomic uint32_t never;
    if (patch_relays_idle_since() > watch_began_ns)
        begin_watch();
    for (int64_t deadline = sys_now() + wait_ns; patch_relays_idle_since();) {
        if (are_all_clear())
            patch_clear_idle_relays();
        else if (sys_now() >= deadline)
            return;
        else
            sys_wait(&never, 0, sys_now() + LOOK_INTERVAL_NS);
    }
}
