/* One thread that is stopped by ptrace. Deadlines are by monotonic_ns. A process traces one at a
 * time, and only inside tracer_run. If it dies at any moment, the kernel lets the thread go on. */
#ifndef CLIENT_TRACE_TRACEE_H
#define CLIENT_TRACE_TRACEE_H

#include "client/trace/image.h"
#include "lib/base/clock.h"

struct tracee {
    const struct process *process;
    struct image *image;
    pid_t tid;               /* 0 once it is not ours */
    registers_t registers;   /* with which it is to go on */
    struct system_call call; /* that it was stopped in */
    int signal;              /* that it is about to take, or 0 */
};

enum tracee_event {
    TRACEE_STOPPED, /* by us */
    TRACEE_STOPPED_BY_JOB_CONTROL,
    TRACEE_HAS_SIGNAL,
    TRACEE_AT_SYSTEM_CALL,
    TRACEE_RUNNING, /* the wait timed out */
    TRACEE_GONE,
};

/* Calls `job` in a child that no signal from the terminal reaches, and that finishes what it is
 * doing even if this process is killed. Of all that it changes, only the `size` bytes at `result`
 * are brought back. */
bool tracer_run(bool (*job)(void *context, struct error *error), void *context, void *result,
                size_t size, struct error *error);

/* In that child: whether anyone still waits for the result. */
bool tracer_is_awaited(void);

/* Stops the thread `tid`, such that the call that it was in will go on afterwards. Returns 0, or an
 * errno: EAGAIN if it is taking a signal or is stopped already, ESRCH if it has ended, and
 * ETIMEDOUT if it is stuck in the kernel, after which the tracer must exit. */
int tracee_stop(struct tracee *tracee, pid_t tid, int64_t deadline);

/* Lets a stopped thread go, with any signal that it was about to take. */
void tracee_release(struct tracee *tracee);

/* Continues it, with PTRACE_CONT or PTRACE_SYSCALL and its signal. */
void tracee_resume(struct tracee *tracee, int request);
void tracee_interrupt(struct tracee *tracee);
enum tracee_event tracee_wait(struct tracee *tracee, int64_t deadline);

bool tracee_get_registers(const struct tracee *tracee, registers_t *registers);
bool tracee_set_registers(const struct tracee *tracee, const registers_t *registers);

/* The floating-point and vector registers, as arch_vectors_regset. */
bool tracee_get_vectors(const struct tracee *tracee, struct buffer *vectors);
bool tracee_set_vectors(const struct tracee *tracee, const struct buffer *vectors);

#endif
