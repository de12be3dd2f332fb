/* Reads each thread's seccomp filters, and runs them over the calls that attaching leads to. */
#include "client/attach/filters.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "client/trace/transfer.h"
#include "common/seccomp.h"

#define INSIST "If you know that it is safe, add --ignore-seccomp"

enum { MOST_TRIES = 1000 };

struct filter {
    struct sock_filter steps[BPF_MAXINSNS];
    long length;
};

void filters_avoid_restart(const struct target *target, struct tracee *tracee)
{
    if (target->allows_restart || !tracee->call.was_waiting)
        return;
    registers_repeat_call(&tracee->registers, &tracee->call);
    tracee_set_registers(tracee, &tracee->registers);
}

/* The first call that the filter may kill for, or -1. */
static long find_fatal_call(const struct filter *filter)
{
    long call = -1;
    for (enum seccomp_group group = 0; group < SECCOMP_GROUP_COUNT && call < 0; group++)
        call = seccomp_find_fatal_call(filter->steps, (size_t)filter->length, group);
    return call;
}

static bool check_stopped(struct target *target, const struct tracee *tracee, struct error *error)
{
    static struct filter filter;
    bool allows_restart = true;
    for (long index = 0;
         (filter.length = ptrace(PTRACE_SECCOMP_GET_FILTER, tracee->tid, index, filter.steps)) > 0;
         index++) {
        long fatal = find_fatal_call(&filter);
        if (fatal >= 0)
            return target_refuse(target, error, ERROR_DENIED,
                                 "its seccomp filter may kill it for system call %ld, which the "
                                 "agent needs. Allow the calls that attach.md names. " INSIST,
                                 fatal);
        allows_restart &= seccomp_worst_outcome(filter.steps, (size_t)filter.length,
                                                SYS_restart_syscall) == SECCOMP_ALLOWS;
    }
    if (errno != ENOENT)
        return target_refuse(target, error, ERROR_DENIED,
                             "it has a seccomp filter that might kill it, and reading that takes "
                             "root outside any container. Attach as root on the host. " INSIST);
    target->allows_restart = allows_restart;
    return true;
}

static bool check_thread(struct target *target, pid_t tid, struct error *error)
{
    struct tracee tracee = {.process = &target->process, .image = &target->image};
    int failure = EAGAIN;
    for (int tries = 0; failure == EAGAIN && tries < MOST_TRIES; tries++)
        failure = tracee_stop(&tracee, tid, monotonic_ns() + 2 * SECOND);
    if (failure)
        return failure == ESRCH || target_refuse_tracing(target, failure, error);
    target->allows_restart = false;
    bool is_safe = check_stopped(target, &tracee, error);
    filters_avoid_restart(target, &tracee);
    if (!is_safe || !transfer_finish(&tracee, target->glibc.stub))
        tracee_release(&tracee);
    return is_safe;
}

static bool check_threads(void *context, struct error *error)
{
    struct target *target = context;
    bool all_allow_restart = true;
    ARRAY_EACH (thread, &target->process.threads) {
        if (thread->seccomp_mode && !check_thread(target, thread->tid, error))
            return false;
        all_allow_restart &= !thread->seccomp_mode || target->allows_restart;
    }
    target->allows_restart = all_allow_restart;
    return true;
}

bool filters_check(struct target *target, bool ignore, struct error *error)
{
    target->allows_restart = true;
    ARRAY_EACH (thread, &target->process.threads) {
        if (thread->seccomp_mode == SECCOMP_MODE_STRICT)
            return target_refuse(target, error, ERROR_DENIED,
                                 "it is in seccomp's strict mode, in which any call of ours would "
                                 "kill it");
        target->allows_restart &= !thread->seccomp_mode;
    }
    return target->allows_restart || ignore ||
           tracer_run(check_threads, target, &target->allows_restart, sizeof target->allows_restart,
                      error);
}
