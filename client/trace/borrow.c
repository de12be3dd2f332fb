/* Follows a borrowed thread through its script, from one pause to the next.
 *
 * A pause does nothing unless the thread is traced. Where it can, the thread sends itself a signal
 * that its process ignores, and runs freely until then. Otherwise we stop it at every system call.
 */
#include "client/trace/borrow.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* The script. */
enum {
    MOST_DEFERRED = 5,
    FIRST_PAUSE = BORROW_MOST_CALLS,
    LAST_PAUSE = FIRST_PAUSE + MOST_DEFERRED + 1,
    ONLY_IF_ALONE,
    STEP_COUNT,
};

/* glibc's, for changes of uid. Another thread may hold a lock until this one has taken it. */
enum { SET_ID_SIGNAL = 33 };

enum { PAUSE_SIGNAL = SIGURG, LOOKS_PER_LOCK_WAIT = 4 };

#define NOT_MADE UINT64_C(0x5555555555555555)
#define SCRIPT_TIMEOUT_NS (5 * SECOND)

/* One pass through some of the script. */
struct pass {
    const struct borrowed_call *calls;
    size_t first; /* the step that holds calls[0] */
    size_t pause;
    bool has_begun;
    bool runs_freely;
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
static uint64_t signals_to_block(const struct process_thread *thread)
{
    return ~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGSYS) |
             signal_bit(SET_ID_SIGNAL) | (signal_bit(PAUSE_SIGNAL) & ~thread->caught_signals));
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

static bool is_wait_for_lock(const struct system_call *call)
{
    return call->number == SYS_futex && (call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
           !call->arguments[3];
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
    borrow->last_result = pass->call.result = registers_traced_call(&registers).result;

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
    return !borrow->pauses_by_signal && current_step(borrow, &registers) == pass->pause;
}

/* True if it is the pause's, which then is not delivered. */
static bool take_signal(struct borrow *borrow, const struct pass *pass)
{
    registers_t registers;
    if (!borrow->pauses_by_signal || borrow->tracee->signal != PAUSE_SIGNAL ||
        !tracee_get_registers(borrow->tracee, &registers) ||
        current_step(borrow, &registers) != pass->pause)
        return false;
    borrow->tracee->signal = 0;
    return true;
}

/* A wait for a lock may have to be given up, so from there on every system call is watched. */
static enum tracee_event run_freely(struct borrow *borrow, struct pass *pass)
{
    struct tracee *tracee = borrow->tracee;
    tracee_resume(tracee, PTRACE_CONT);
    for (int64_t now = monotonic_ns(); now < pass->deadline; now = monotonic_ns()) {
        enum tracee_event event =
            tracee_wait(tracee, now + borrow->lock_wait_ns / LOOKS_PER_LOCK_WAIT);
        if (event != TRACEE_RUNNING)
            return event;
        uintptr_t pc;
        struct system_call call = process_blocked_call(tracee->process, tracee->tid, &pc);
        if (is_wait_for_lock(&call))
            break;
    }
    pass->runs_freely = false;
    tracee_interrupt(tracee);
    return tracee_wait(tracee, pass->deadline);
}

static enum tracee_event next_event(struct borrow *borrow, const struct pass *pass, bool *gives_up)
{
    struct tracee *tracee = borrow->tracee;
    const struct borrowed_call *call =
        pass->is_inside && is_wait_for_lock(&pass->call) ? current_call(borrow, pass) : NULL;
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
    pass.runs_freely = borrow->pauses_by_signal && !borrow->after_system_call;
    while (!borrow->is_astray) {
        bool gives_up = false;
        enum tracee_event event =
            pass.runs_freely ? run_freely(borrow, &pass) : next_event(borrow, &pass, &gives_up);
        if (event == TRACEE_HAS_SIGNAL && take_signal(borrow, &pass))
            return true;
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

/* With a signal of 0, a pause only shows that the thread may make that call. */
static bool write_ending(struct borrow *borrow, const struct process_thread *thread, int signal)
{
    struct script_step steps[STEP_COUNT - FIRST_PAUSE];
    const struct borrowed_call pause = {.number = SYS_tgkill,
                                        .arguments = {(uint64_t)borrow->tracee->process->inner_pid,
                                                      (uint64_t)thread->inner_tid,
                                                      (uint64_t)signal}};
    for (size_t i = 0; i < LENGTH_OF(steps); i++)
        steps[i] = script_stub_step(&borrow->script, stub_do_nothing, 0, 0);
    steps[0] = steps[LAST_PAUSE - FIRST_PAUSE] = step_for(borrow, &pause);
    return script_write(&borrow->script, borrow->tracee, FIRST_PAUSE, steps, LENGTH_OF(steps));
}

static void try_pausing_by_signal(struct borrow *borrow, const struct process_thread *thread)
{
    uint64_t own_mask;
    borrow->pauses_by_signal =
        borrow->last_result == 0 &&
        image_load(borrow->tracee->image, &own_mask, borrow->script.signal_mask, sizeof own_mask) &&
        !((own_mask | thread->caught_signals) & signal_bit(PAUSE_SIGNAL)) &&
        write_ending(borrow, thread, PAUSE_SIGNAL);
}

bool borrow_begin(struct borrow *borrow, struct tracee *tracee, const struct process_thread *thread,
                  uintptr_t stub)
{
    *borrow = (struct borrow){.tracee = tracee, .lock_wait_ns = MILLISECOND};
    struct script *script = &borrow->script;
    uint64_t blocked = signals_to_block(thread);
    if (tracee_get_vectors(tracee, &borrow->vectors) &&
        script_open(script, tracee, &borrow->vectors, stub, STEP_COUNT, sizeof blocked) &&
        image_store(tracee->image, script->data, &blocked, sizeof blocked) &&
        write_ending(borrow, thread, 0)) {
        /* In sigsuspend and its like, old kernels show a tracer only the temporary mask. */
        struct borrowed_call block = {
            .number = SYS_rt_sigprocmask,
            .arguments = {SIG_BLOCK, script->data, script->signal_mask, sizeof blocked}};
        if (run(borrow, &block, 1, false)) {
            try_pausing_by_signal(borrow, thread);
            return !block.result;
        }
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
