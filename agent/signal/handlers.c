/* Holds samples back during the host's handlers on alternate stacks. Host threads and sender. */
#include "agent/signal/handlers.h"

#include <stdatomic.h>

enum { ROOMY_STACK = 128 << 10 };

static _Atomic bool held[NSIG];
static _Atomic bool any_stack_is_small;

/* SA_NODEFER marks a handler that may jump out and restore no mask, as in WebAssembly runtimes.
 * A hold could outlast it, so it gets none while there is ample room. */
bool handlers_need_hold(unsigned long flags)
{
    return flags & SA_ONSTACK && (!(flags & SA_NODEFER) || any_stack_is_small);
}

bool handlers_is_held(int number)
{
    return number > 0 && number < NSIG && held[number];
}

bool handlers_any_held(void)
{
    for (int number = 1; number < NSIG; number++)
        if (held[number])
            return true;
    return false;
}

bool handlers_set_held(int number, bool is_held)
{
    return number > 0 && number < NSIG && atomic_exchange(&held[number], is_held);
}

static bool read_action(int number, struct kernel_sigaction *action)
{
    return sys_call(SYS_rt_sigaction, number, NULL, action, sizeof action->mask) == 0;
}

static void toggle_hold(int number, const struct kernel_sigaction *seen)
{
    struct kernel_sigaction changed = *seen, replaced = {0};
    changed.mask ^= SAMPLE_SIGNAL_BIT;
    if (sys_call(SYS_rt_sigaction, number, &changed, &replaced, sizeof changed.mask) < 0)
        return;
    if (bytes_equal(&replaced, seen, sizeof replaced))
        held[number] = changed.mask & SAMPLE_SIGNAL_BIT;
    else /* Another thread has just installed a handler, which must stand. */
        sys_call(SYS_rt_sigaction, number, &replaced, NULL, sizeof changed.mask);
}

static void review(int number)
{
    struct kernel_sigaction seen = {0};
    if (read_action(number, &seen) && (uintptr_t)seen.handler > (uintptr_t)SIG_IGN &&
        handlers_need_hold(seen.flags) && !(seen.mask & SAMPLE_SIGNAL_BIT))
        toggle_hold(number, &seen);
}

void handlers_review(void)
{
    for (int number = 1; number < NSIG; number++)
        if (number != SAMPLE_SIGNAL)
            review(number);
}

void handlers_note_stack(size_t size)
{
    if (size < ROOMY_STACK && !atomic_exchange(&any_stack_is_small, true))
        handlers_review();
}

void handlers_end_holds(void)
{
    struct kernel_sigaction seen = {0};
    for (int number = 1; number < NSIG; number++)
        if (held[number] && read_action(number, &seen) && seen.mask & SAMPLE_SIGNAL_BIT)
            toggle_hold(number, &seen);
}
