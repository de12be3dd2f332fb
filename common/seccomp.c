/* Runs a seccomp filter over the agent's system calls. Safe everywhere. */
#include "common/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#include "common/kernel.h"

#ifdef __x86_64__
#define AUDIT_ID AUDIT_ARCH_X86_64
#else
#define AUDIT_ID AUDIT_ARCH_AARCH64
#endif

enum { MOST_STEPS = 1 << 16, MOST_FORKS = 64 };

/* docs/agent.md lists the same calls. */
static const uint16_t host_thread_calls[] = {
    SYS_clock_gettime, SYS_futex,  SYS_getpid,       SYS_gettid,        SYS_madvise,
    SYS_mmap,          SYS_munmap, SYS_prctl,        SYS_rt_sigaction,  SYS_rt_sigprocmask,
    SYS_rt_sigreturn,  SYS_tgkill, SYS_timer_create, SYS_timer_settime,
};

static const uint16_t sender_calls[] = {
    SYS_clock_getres, SYS_clone,        SYS_close,      SYS_close_range,     SYS_connect,
    SYS_exit,         SYS_fstat,        SYS_getdents64, SYS_geteuid,         SYS_getrandom,
    SYS_getsockopt,   SYS_mremap,       SYS_newfstatat, SYS_openat,          SYS_ppoll,
    SYS_pread64,      SYS_read,         SYS_sendmsg,    SYS_rt_sigtimedwait, SYS_fcntl,
    SYS_socket,       SYS_timer_delete, SYS_pipe2,      SYS_clock_nanosleep, SYS_write,
    SYS_capget,       SYS_getgroups,    SYS_getresgid,  SYS_getresuid,       SYS_pselect6,
};

static const uint16_t spool_calls[] = {SYS_fchmod, SYS_prlimit64, SYS_renameat, SYS_unlinkat};

static const uint16_t unlocking_calls[] = {SYS_mlock,   SYS_mlock2,     SYS_mremap,
                                           SYS_munlock, SYS_munlockall, SYS_prlimit64};

static const uint16_t patching_calls[] = {SYS_membarrier, SYS_mprotect};

static const uint16_t attached_calls[] = {SYS_mprotect, SYS_sigaltstack};

static const uint16_t loading_calls[] = {SYS_brk, SYS_memfd_create, SYS_pwrite64};

/* The accumulator is known only while it holds the call's number or the architecture. */
struct path {
    uint32_t next;
    uint32_t value;
    bool known;
};

static enum seccomp_outcome outcome_of(const struct sock_filter *step)
{
    uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;
    if (BPF_RVAL(step->code) != BPF_K)
        return SECCOMP_KILLS;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return SECCOMP_ALLOWS;
    return action == SECCOMP_RET_ERRNO || action == SECCOMP_RET_TRACE ||
                   action == KERNEL_SECCOMP_RET_USER_NOTIF
               ? SECCOMP_FAILS
               : SECCOMP_KILLS;
}

static bool holds(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        return value & step->k;
    }
}

static void load(struct path *path, const struct sock_filter *step, uint32_t number)
{
    bool is_field = step->code == (BPF_LD | BPF_W | BPF_ABS);
    bool is_number = is_field && step->k == offsetof(struct seccomp_data, nr);
    path->known = is_number || (is_field && step->k == offsetof(struct seccomp_data, arch));
    path->value = is_number ? number : AUDIT_ID;
}

enum seccomp_outcome seccomp_worst_outcome(const struct sock_filter *filter, size_t length,
                                           uint32_t number)
{
    struct path paths[MOST_FORKS];
    size_t open = 1;
    enum seccomp_outcome worst = SECCOMP_ALLOWS;
    paths[0] = (struct path){0};
    for (size_t steps = 0; open; steps++) {
        struct path *path = &paths[open - 1];
        if (path->next >= length || steps == MOST_STEPS || open == MOST_FORKS)
            return SECCOMP_KILLS;
        const struct sock_filter *step = &filter[path->next++];
        if (BPF_CLASS(step->code) == BPF_RET) {
            worst = outcome_of(step) > worst ? outcome_of(step) : worst;
            open--;
        } else if (BPF_CLASS(step->code) != BPF_JMP) {
            load(path, step, number);
        } else if (BPF_OP(step->code) == BPF_JA) {
            path->next += step->k;
        } else if (path->known && BPF_SRC(step->code) == BPF_K) {
            path->next += holds(step, path->value) ? step->jt : step->jf;
        } else {
            paths[open] = *path;
            paths[open++].next += step->jt;
            path->next += step->jf;
        }
    }
    return worst;
}

#define FIND_IN(calls) find_in(filter, length, calls, sizeof(calls) / sizeof *(calls))

static long find_in(const struct sock_filter *filter, size_t length, const uint16_t *calls,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (seccomp_worst_outcome(filter, length, calls[i]) == SECCOMP_KILLS)
            return calls[i];
    return -1;
}

long seccomp_find_fatal_call(const struct sock_filter *filter, size_t length,
                             enum seccomp_group group)
{
    switch (group) {
    case SECCOMP_HOST_THREAD_CALLS:
        return FIND_IN(host_thread_calls);
    case SECCOMP_SENDER_CALLS:
        return FIND_IN(sender_calls);
    case SECCOMP_SPOOL_CALLS:
        return FIND_IN(spool_calls);
    case SECCOMP_UNLOCKING_CALLS:
        return FIND_IN(unlocking_calls);
    case SECCOMP_PATCHING_CALLS:
        return FIND_IN(patching_calls);
    case SECCOMP_ATTACHED_CALLS:
        return FIND_IN(attached_calls);
    default:
        return FIND_IN(loading_calls);
    }
}
