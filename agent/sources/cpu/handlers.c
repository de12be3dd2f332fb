/* Holds samples back during the host's handlers on alternate stacks. Host threads and sender. */
#include "agent/sources/cpu/handlers.h"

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

bool handlers_set_held(int number, bool is_held)
{
    return number > 0 && number < NSIG && atomic_exchange(&held[number], is_held);
}

static void review(int number)
{
    struct kernel_sigaction seen = {0}, replaced = {0};
    if (sys_call(SYS_rt_sigaction, number, NULL, &seen, sizeof seen.mask) < 0 ||
        (uintptr_t)seen.handler <= (uintptr_t)SIG_IGN || !handlers_need_hold(seen.flags) ||
        seen.mask & SAMPLE_SIGNAL_BIT)
        return;
    struct kernel_sigaction holding = seen;
    holding.mask |= SAMPLE_SIGNAL_BIT;
    if (sys_call(SYS_rt_sigaction, number, &holding, &replaced, sizeof seen.mask) < 0)
        return;
    if (bytes_equal(&replaced, &seen, sizeof seen))
        held[number] = true;
    else /* Another thread has just installed a handler, which must stand. */
        sys_call(SYS_rt_sigaction, number, &replaced, NULL, sizeof seen.mask);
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
