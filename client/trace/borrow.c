/* Follows a borrowed thread through its script, from one system call to the next. */
#include "client/trace/borrow.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* The script. Each pause is a system call that does nothing, at which we take over. */
enum {
    MOST_DEFERRED = 5,
    FIRST_PAUSE = BORROW_MOST_CALLS,
    LAST_PAUSE = FIRST_PAUSE + MOST_DEFERRED + 1,
    ONLY_IF_ALONE,
    STEP_COUNT,
};

/* glibc's, for changes of uid. Another thread may hold a lock until this one has taken it. */
enum { SET_ID_SIGNAL = 33 };

#define NOT_MADE UINT64_C(0x5555555555555555)
#define SCRIPT_TIMEOUT_NS (5 * SECOND)

/* One pass through some of the script. */
struct pass {
    const struct borrowed_call *calls;
    size_t first; /* the step that holds calls[0] */
    size_t pause;
    bool has_begun;
    bool is_inside;          /* a system call */
    struct system_call call; /* that one */
    size_t step;             /* the latest that is known to have begun */
    int64_t deadline;
};

static uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* A fault with its signal blocked would kill, where the program may have meant to handle it. */
static uint64_t signals_to_block(void)
{
    return ~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGSYS) |
             signal_bit(SET_ID_SIGNAL));
}

static struct script_step step_for(const struct borrow *borrow, const struct borrowed_call *call)
{
    struct system_call system_call = {.number = call->number};
    memcpy(system_call.arguments, call->arguments, sizeof call->arguments);
    struct script_step step = script_call_step(&borrow->script, &system_call);
    step.result = NOT_MADE;
    step.skip = call->may_give_up ? 0 : call->guards * sizeof step;
    if (call->function)
        step.function = call->function;
    if (call->function && borrow->stack)
        step.stack = borrow->stack;
    return step;
}

/* Only between calls is the script's register known to hold the step. */
static size_t current_step(const struct borrow *borrow, const registers_t *registers)
{
    if (registers_pc(registers) - borrow->script.stub >= stub_size())
        return STEP_COUNT;
    return (registers_script_step(registers) - borrow->script.steps) / sizeof(struct script_step);
}

/* The call that the thread is in is the first that has no result, and has not been skipped. */
static const struct borrowed_call *current_call(const struct borrow *borrow,
                                                const struct pass *pass)
{
    for (size_t index = pass->step; index < FIRST_PAUSE; index++) {
        const struct borrowed_call *call = &pass->calls[index - pass->first];
        uint64_t result = NOT_MADE;
        image_load(borrow->tracee->image, &result,
                   script_step_address(&borrow->script, index) + STEP_RESULT, sizeof result);
        if (result == NOT_MADE)
            return call;
        index += !call->may_give_up && (int)result ? call->guards : 0;
    }
    return NULL;
}

static bool is_waiting_for_lock(const struct pass *pass)
{
    return pass->is_inside && pass->call.number == SYS_futex &&
           (pass->call.arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && !pass->call.arguments[3];
}

/* True at the exit of the pause. */
static bool take_system_call(struct borrow *borrow, struct pass *pass, bool gives_up)
{
    registers_t registers;
    if (!tracee_get_registers(borrow->tracee, &registers))
        return false;
    pass->has_begun = true;
    pass->is_inside = !pass->is_inside;
    if (pass->is_inside) {
        pass->call = registers_traced_call(&registers);
        return false;
    }
    pass->call.result = registers_traced_call(&registers).result;

    /* A wait that did get its wakeup must pass it on, by taking the lock and releasing it. */
    const struct borrowed_call *call =
        gives_up && pass->call.result ? current_call(borrow, pass) : 0;
    if (call) {
        pass->step = pass->first + (size_t)(call - pass->calls) + call->guards + 1;
        script_enter(&borrow->script, borrow->tracee, pass->step);
    } else if (borrow->after_system_call &&
               borrow->after_system_call(borrow->context, &pass->call)) {
        registers_set_result(&registers, pass->call.result);
        tracee_set_registers(borrow->tracee, &registers);
    }
    return current_step(borrow, &registers) == pass->pause;
}

static enum tracee_event next_event(struct borrow *borrow, const struct pass *pass, bool *gives_up)
{
    struct tracee *tracee = borrow->tracee;
    const struct borrowed_call *call = is_waiting_for_lock(pass) ? current_call(borrow, pass) : 0;
    bool is_brief = call && call->may_give_up;
    tracee_resume(tracee, PTRACE_SYSCALL);
    enum tracee_event event =
        tracee_wait(tracee, is_brief ? monotonic_ns() + borrow->lock_wait_ns : pass->deadline);
    *gives_up = is_brief && event == TRACEE_RUNNING;
    if (!*gives_up)
        return event;
    tracee_interrupt(tracee);
    return tracee_wait(tracee, pass->deadline);
}

/* False if a signal came before the first call, or the thread is astray. */
static bool follow(struct borrow *borrow, struct pass pass)
{
    pass.step = pass.first;
    pass.deadline = monotonic_ns() + SCRIPT_TIMEOUT_NS;
    while (!borrow->is_astray) {
        bool gives_up;
        enum tracee_event event = next_event(borrow, &pass, &gives_up);
        if (event == TRACEE_AT_SYSTEM_CALL && take_system_call(borrow, &pass, gives_up))
            return true;
        if (event == TRACEE_HAS_SIGNAL && !pass.has_begun)
            return false;
        borrow->is_astray =
            event == TRACEE_GONE || event == TRACEE_RUNNING || monotonic_ns() > pass.deadline;
    }
    return false;
}

static bool run(struct borrow *borrow, struct borrowed_call *calls, size_t count, bool has_begun)
{
    struct script_step steps[BORROW_MOST_CALLS];
    size_t first = FIRST_PAUSE - count;
    for (size_t i = 0; i < count; i++)
        steps[i] = step_for(borrow, &calls[i]);
    struct pass pass = {
        .calls = calls, .first = first, .pause = FIRST_PAUSE, .has_begun = has_begun};
    if (borrow->is_astray || !script_write(&borrow->script, borrow->tracee, first, steps, count) ||
        !script_enter(&borrow->script, borrow->tracee, first) || !follow(borrow, pass) ||
        !image_load(borrow->tracee->image, steps, script_step_address(&borrow->script, first),
                    count * sizeof *steps))
        return false;
    for (size_t i = 0; i < count; i++) {
        calls[i].was_made = steps[i].result != NOT_MADE;
        calls[i].result = calls[i].was_made ? steps[i].result : 0;
    }
    return true;
}

bool borrow_call(struct borrow *borrow, struct borrowed_call *calls, size_t count)
{
    borrow->is_astray = !run(borrow, calls, count, true);
    return !borrow->is_astray;
}

static bool write_ending(struct borrow *borrow)
{
    struct script_step steps[STEP_COUNT - FIRST_PAUSE];
    for (size_t i = 0; i < LENGTH_OF(steps); i++)
        steps[i] = script_stub_step(&borrow->script, stub_do_nothing, 0, 0);
    steps[0] = steps[LAST_PAUSE - FIRST_PAUSE] =
        step_for(borrow, &(struct borrowed_call){.number = SYS_getpid});
    return script_write(&borrow->script, borrow->tracee, FIRST_PAUSE, steps, LENGTH_OF(steps));
}

bool borrow_begin(struct borrow *borrow, struct tracee *tracee, uintptr_t stub)
{
    *borrow = (struct borrow){.tracee = tracee};
    struct script *script = &borrow->script;
    uint64_t blocked = signals_to_block();
    if (tracee_get_vectors(tracee, &borrow->vectors) &&
        script_open(script, tracee, &borrow->vectors, stub, STEP_COUNT, sizeof blocked) &&
        image_store(tracee->image, script->data, &blocked, sizeof blocked) &&
        write_ending(borrow)) {
        /* In sigsuspend and its like, old kernels show a tracer only the temporary mask. */
        struct borrowed_call block = {
            .number = SYS_rt_sigprocmask,
            .arguments = {SIG_BLOCK, script->data, script->signal_mask, sizeof blocked}};
        if (run(borrow, &block, 1, false))
            return !block.result;
    }
    if (!borrow->is_astray) {
        tracee_set_registers(tracee, &tracee->registers);
        tracee_release(tracee);
    }
    return false;
}

size_t borrow_defer(struct borrow *borrow, struct borrowed_call call)
{
    struct script_step step = step_for(borrow, &call);
    size_t index = LAST_PAUSE - ++borrow->undo_count;
    step.stack = borrow->script.stack;
    borrow->is_astray |=
        index <= FIRST_PAUSE || !script_write(&borrow->script, borrow->tracee, index, &step, 1);
    return index;
}

void borrow_cancel(struct borrow *borrow, size_t deferred)
{
    struct script_step step = script_stub_step(&borrow->script, stub_do_nothing, 0, 0);
    script_write(&borrow->script, borrow->tracee, deferred, &step, 1);
}

void borrow_defer_if_alone(struct borrow *borrow, struct borrowed_call call)
{
    struct script_step step = step_for(borrow, &call);
    step.stack = borrow->script.stack;
    script_write(&borrow->script, borrow->tracee, ONLY_IF_ALONE, &step, 1);
}

/* rt_sigreturn would do, but it makes a timed wait begin again. The registers go back at a stop
 * where the kernel has yet to deal with signals and restarts, as it had when they were taken. */
static void restore(struct borrow *borrow)
{
    struct tracee *tracee = borrow->tracee;
    uint64_t mask;
    tracee_interrupt(tracee);
    tracee_resume(tracee, PTRACE_CONT);
    enum tracee_event event = tracee_wait(tracee, monotonic_ns() + SCRIPT_TIMEOUT_NS);
    if (event != TRACEE_GONE && event != TRACEE_RUNNING &&
        image_load(tracee->image, &mask, borrow->script.signal_mask, sizeof mask) &&
        tracee_set_vectors(tracee, &borrow->vectors) &&
        ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask) == 0)
        tracee_set_registers(tracee, &tracee->registers);
}

void borrow_end(struct borrow *borrow)
{
    struct pass pass = {.first = FIRST_PAUSE, .pause = LAST_PAUSE, .has_begun = true};
    borrow->after_system_call = NULL;
    if (borrow->tracee->tid && follow(borrow, pass))
        restore(borrow);
    tracee_release(borrow->tracee);
    buffer_free(&borrow->vectors);
}
