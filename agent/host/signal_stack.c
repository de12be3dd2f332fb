/* Keeps our signal off an alternate stack that may have no room for it. Runs on host threads.
 *
 * The handler moves to a stack of its own at once, but the kernel has pushed a frame of some
 * kilobytes by then, and kills the process if that does not fit. */
#undef _FORTIFY_SOURCE /* It renames longjmp. */
#include "agent/host/signal_stack.h"

#include <setjmp.h>
#include <sys/auxv.h>

#include "agent/host/wrap.h"
#include "agent/lifecycle/agent.h"
#include "agent/signal/handlers.h"

void __longjmp_chk(jmp_buf place, int value) __attribute__((noreturn));

WRAP(sigaltstack);
WRAP(sigaction);
WRAP(longjmp);
WRAP(_longjmp);
WRAP(siglongjmp);
WRAP(__longjmp_chk);

enum { AUXV_SIGNAL_FRAME_SIZE = 51, USUAL_FRAME_SIZE = 3584, HANDLER_ROOM = 256 };

static THREAD_LOCAL stack_t alternate;

/* A thread asks the kernel for its stack when these differ. */
static _Atomic unsigned attaches;
static THREAD_LOCAL unsigned attaches_seen;

static size_t room_for_sample(void)
{
    int saved_errno = errno;
    size_t frame = getauxval(AUXV_SIGNAL_FRAME_SIZE);
    errno = saved_errno;
    return (frame ? frame : USUAL_FRAME_SIZE) + HANDLER_ROOM;
}

static void let_samples_in(void)
{
    uint64_t signals = SAMPLE_SIGNAL_BIT;
    sys_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, NULL, sizeof signals);
}

/* Earlier constructors may have installed handlers, and an exec from one keeps its mask. */
__attribute__((constructor(102))) static void catch_up(void)
{
    if (agent_is_active()) {
        handlers_review();
        let_samples_in();
    }
}

static void ask_for_own_stack(void)
{
    attaches_seen = attaches;
    sys_call(SYS_sigaltstack, NULL, &alternate);
}

/* The others' stacks cannot be read, so this thread's stands for them. If it has none, ours is kept
 * off them all, unless the host preempts with SIGURG as Go does, whose own stacks have no room. */
void signal_stack_catch_up(void)
{
    attaches++;
    ask_for_own_stack();
    struct kernel_sigaction urgent = {0};
    sys_call(SYS_rt_sigaction, SIGURG, NULL, &urgent, sizeof urgent.mask);
    if (alternate.ss_size < room_for_sample() && !(urgent.flags & SA_ONSTACK))
        sample_signal_avoid_alternate_stacks();
    if (alternate.ss_size)
        handlers_note_stack(alternate.ss_size);
}

void signal_stack_prepare(const stack_t *stack)
{
    if (!agent_is_active() || !sys_is_readable(stack, sizeof *stack) ||
        stack->ss_flags & SS_DISABLE)
        return;
    alternate = *stack;
    if (stack->ss_size < room_for_sample())
        sample_signal_avoid_alternate_stacks();
    handlers_note_stack(stack->ss_size);
}

void signal_stack_follow_action(int number, const void *action, void *old)
{
    bool was_held = action ? handlers_set_held(number, false) : handlers_is_held(number);
    if (old && was_held)
        ((struct kernel_sigaction *)old)->mask &= ~SAMPLE_SIGNAL_BIT;
    if (action && ((const struct kernel_sigaction *)action)->flags & SA_ONSTACK &&
        agent_is_active())
        handlers_review();
}

int WRAPPER(sigaltstack)(const stack_t *stack, stack_t *old)
{
    signal_stack_prepare(stack);
    return REAL(sigaltstack)(stack, old);
}

/* libc's functions on sets refuse to touch our signal. */
static unsigned long *first_word(sigset_t *set)
{
    return (unsigned long *)set;
}

int WRAPPER(sigaction)(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction holding;
    bool holds = action && handlers_need_hold((unsigned)action->sa_flags) && agent_is_active();
    if (holds) {
        bytes_copy(&holding, action, sizeof holding);
        holds = !(*first_word(&holding.sa_mask) & SAMPLE_SIGNAL_BIT);
        *first_word(&holding.sa_mask) |= SAMPLE_SIGNAL_BIT;
    }
    int result = REAL(sigaction)(number, holds ? &holding : action, old);
    if (result != 0)
        return result;
    bool was_held = action ? handlers_set_held(number, holds) : handlers_is_held(number);
    if (old && was_held)
        *first_word(&old->sa_mask) &= ~SAMPLE_SIGNAL_BIT;
    return 0;
}

/* A jump out of a handler may restore no mask. The hold must end all the same, or the thread would
 * go unsampled, and glibc would wait for ever for it to take part in a setuid. */
static void before_jump(void)
{
    enum { RED_ZONE_AND_JUMP = 512 };
    if (attaches_seen != attaches && agent_is_active())
        ask_for_own_stack();
    size_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)alternate.ss_sp;
    if (room < alternate.ss_size && room >= room_for_sample() + RED_ZONE_AND_JUMP &&
        agent_is_active())
        let_samples_in();
}

#define JUMP_WRAPPER(name)                                                                         \
    void WRAPPER(name)(jmp_buf place, int value)                                                   \
    {                                                                                              \
        before_jump();                                                                             \
        REAL(name)(place, value);                                                                  \
        __builtin_unreachable();                                                                   \
    }

JUMP_WRAPPER(longjmp)
JUMP_WRAPPER(_longjmp)
JUMP_WRAPPER(siglongjmp)
JUMP_WRAPPER(__longjmp_chk)
