/* Stops a thread and lets it go, so that it does not notice. */
#include "client/trace/tracee.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/base/cleanup.h"
#include "lib/base/clock.h"

enum { MAX_VECTORS_SIZE = 32 << 10, SYSTEM_CALL_TRAP = SIGTRAP | 0x80 };

struct outcome {
    bool succeeded;
    struct error error;
    char result[];
};

static pid_t waiter;

bool tracer_run(bool (*job)(void *context, struct error *error), void *context, void *result,
                size_t size, struct error *error)
{
    struct outcome *outcome = mmap(NULL, sizeof *outcome + size, PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return error_no_memory(error);
    error_format(&outcome->error, ERROR_FAILED, "the process that was tracing it was killed");
    signal(SIGCHLD, SIG_DFL);
    waiter = getpid();
    pid_t child = fork();
    if (child == 0) {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        setpgid(0, 0);
        arch_init();
        outcome->succeeded = job(context, &outcome->error);
        memcpy(outcome->result, result, size);
        _exit(EXIT_SUCCESS);
    }
    if (child < 0)
        error_format(&outcome->error, ERROR_FAILED, "cannot fork: %s", strerror(errno));
    else
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    bool succeeded = outcome->succeeded;
    *error = outcome->error;
    if (succeeded)
        memcpy(result, outcome->result, size);
    munmap(outcome, sizeof *outcome + size);
    return succeeded;
}

bool tracer_is_awaited(void)
{
    return getppid() == waiter;
}

static bool transfer(const struct tracee *tracee, int request, long set, struct iovec *bytes)
{
    return ptrace(request, tracee->tid, set, bytes) == 0;
}

bool tracee_get_registers(const struct tracee *tracee, registers_t *registers)
{
    struct iovec bytes = {registers, sizeof *registers};
    return transfer(tracee, PTRACE_GETREGSET, NT_PRSTATUS, &bytes) &&
           bytes.iov_len == sizeof *registers;
}

bool tracee_set_registers(const struct tracee *tracee, const registers_t *registers)
{
    return transfer(tracee, PTRACE_SETREGSET, NT_PRSTATUS,
                    &(struct iovec){(void *)registers, sizeof *registers});
}

bool tracee_get_vectors(const struct tracee *tracee, struct buffer *vectors)
{
    struct iovec bytes = {buffer_extend(vectors, MAX_VECTORS_SIZE), MAX_VECTORS_SIZE};
    if (!bytes.iov_base || !transfer(tracee, PTRACE_GETREGSET, arch_vectors_regset, &bytes))
        return false;
    buffer_truncate(vectors, bytes.iov_len);
    return true;
}

bool tracee_set_vectors(const struct tracee *tracee, const struct buffer *vectors)
{
    return transfer(tracee, PTRACE_SETREGSET, arch_vectors_regset,
                    &(struct iovec){vectors->data, vectors->size});
}

void tracee_resume(struct tracee *tracee, int request)
{
    ptrace(request, tracee->tid, 0L, (long)tracee->signal);
    tracee->signal = 0;
}

void tracee_release(struct tracee *tracee)
{
    if (tracee->tid)
        tracee_resume(tracee, PTRACE_DETACH);
    tracee->tid = 0;
}

void tracee_interrupt(struct tracee *tracee)
{
    ptrace(PTRACE_INTERRUPT, tracee->tid, 0L, 0L);
}

static enum tracee_event classify(struct tracee *tracee, const siginfo_t *info)
{
    int signal = info->si_status & 0xff, event = info->si_status >> 8;
    tracee->tid = info->si_pid; /* an exec may have changed it */
    if (info->si_code != CLD_TRAPPED)
        waitpid(tracee->tid, NULL, __WALL); /* Until then its parent would not hear of it. */
    if (info->si_code != CLD_TRAPPED || event == PTRACE_EVENT_EXIT) {
        tracee_release(tracee);
        return TRACEE_GONE;
    }
    if (event == PTRACE_EVENT_STOP)
        return signal == SIGTRAP ? TRACEE_STOPPED : TRACEE_STOPPED_BY_JOB_CONTROL;
    if (signal == SYSTEM_CALL_TRAP)
        return TRACEE_AT_SYSTEM_CALL;
    tracee->signal = signal;
    return TRACEE_HAS_SIGNAL;
}

enum tracee_event tracee_wait(struct tracee *tracee, int64_t deadline)
{
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    while (tracee->tid) {
        /* A signal that a wait has consumed would be lost if we died. */
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
            break;
        if (info.si_pid)
            return classify(tracee, &info);
        int64_t left = deadline - monotonic_ns();
        if (left <= 0)
            return TRACEE_RUNNING;
        sigtimedwait(&news, NULL, &(struct timespec){left / SECOND, left % SECOND});
    }
    tracee->tid = 0;
    return TRACEE_GONE;
}

/* epoll_wait and a few others fail with EINTR even when no handler runs. close has had its effect
 * by then. */
static void undo_interruption(struct tracee *tracee)
{
    struct system_call *call = &tracee->call;
    if (call->number == NO_SYSTEM_CALL || call->was_waiting || call->result != -EINTR ||
        call->number == SYS_close)
        return;
    registers_repeat_call(&tracee->registers, call);
    tracee_set_registers(tracee, &tracee->registers);
    call->was_waiting = true;
}

static bool belongs_to_process(const struct tracee *tracee)
{
    char name[32];
    snprintf(name, sizeof name, "task/%d", (int)tracee->tid);
    return faccessat(tracee->process->directory, name, F_OK, 0) == 0;
}

int tracee_stop(struct tracee *tracee, pid_t tid, int64_t deadline)
{
    uintptr_t pc;
    struct system_call seen = process_blocked_call(tracee->process, tid, &pc);
    if (ptrace(PTRACE_SEIZE, tid, 0L, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT)) != 0)
        return errno;
    tracee->tid = tid;
    tracee->signal = 0;
    tracee_interrupt(tracee);
    enum tracee_event event = tracee_wait(tracee, deadline);
    if (event == TRACEE_RUNNING)
        return ETIMEDOUT;

    bool is_whole = event != TRACEE_GONE && tracee_get_registers(tracee, &tracee->registers);
    if (is_whole) {
        struct image *image = tracee->image;
        image_open_window(image, &image->memory, image->block);
        tracee->call = registers_interrupted_call(&tracee->registers, &image->memory, &seen);
        undo_interruption(tracee);
    }
    int failure = !is_whole || !belongs_to_process(tracee) ? ESRCH
                  : event != TRACEE_STOPPED                ? EAGAIN
                                                           : 0;
    if (failure)
        tracee_release(tracee);
    return failure;
}
