/* Keeps our signal off an alternate stack that has no room for it. Runs on host threads.
 *
 * The handler moves to a stack of its own at once, but the kernel has pushed a frame of some
 * kilobytes by then, and kills the process if that does not fit. */
#include <signal.h>
#include <sys/auxv.h>

#include "agent/agent.h"
#include "agent/host/wrap.h"
#include "agent/sample/sampler.h"

WRAP(sigaltstack);
WRAP(sigaction);

enum { AUXV_SIGNAL_FRAME_SIZE = 51, USUAL_FRAME_SIZE = 3584, HANDLER_ROOM = 256 };

/* Some thread's alternate stack holds the host's frame, but not ours on top of it. */
static _Atomic bool holds_only_one_frame;

static void hold_samples_during(int number)
{
    struct kernel_sigaction action = {0};
    if (number == SAMPLE_SIGNAL ||
        sys_call(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask) < 0 ||
        !(action.flags & SA_ONSTACK))
        return;
    action.mask |= UINT64_C(1) << (SAMPLE_SIGNAL - 1);
    sys_call(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
}

static void make_room(size_t size)
{
    int saved_errno = errno;
    size_t frame = getauxval(AUXV_SIGNAL_FRAME_SIZE);
    errno = saved_errno;
    frame = (frame ? frame : USUAL_FRAME_SIZE) + HANDLER_ROOM;
    if (size < frame)
        sampler_shun_alternate_stacks();
    if (size < 2 * frame && !holds_only_one_frame) {
        holds_only_one_frame = true;
        for (int number = 1; number < NSIG; number++)
            hold_samples_during(number);
    }
}

int WRAPPER(sigaltstack)(const stack_t *stack, stack_t *old)
{
    if (agent_is_active() && sys_is_readable(stack, sizeof *stack) &&
        !(stack->ss_flags & SS_DISABLE))
        make_room(stack->ss_size);
    return REAL(sigaltstack)(stack, old);
}

int WRAPPER(sigaction)(int number, const struct sigaction *action, struct sigaction *old)
{
    int result = REAL(sigaction)(number, action, old);
    if (result == 0 && action && holds_only_one_frame)
        hold_samples_during(number);
    return result;
}
