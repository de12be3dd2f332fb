/* Runs a seccomp filter over the agent's system calls before it is installed. Host threads. */
#include "agent/host/seccomp.h"

#include <linux/seccomp.h>

#include "agent/base/own_memory.h"
#include "agent/lifecycle/agent.h"
#include "agent/link/spool.h"
#include "agent/loop/sender.h"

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

/* The accumulator is known only while it holds the call's number or the architecture. */
struct path {
    uint32_t next;
    uint32_t value;
    bool known;
};

static bool kills(uint32_t verdict)
{
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
           action != SECCOMP_RET_ERRNO && action != SECCOMP_RET_TRACE &&
           action != KERNEL_SECCOMP_RET_USER_NOTIF;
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
    path->value = is_number ? number : ARCH_AUDIT_ID;
}

bool seccomp_may_kill(const struct sock_filter *filter, size_t length, uint32_t number)
{
    struct path paths[MOST_FORKS];
    size_t open = 1;
    paths[0] = (struct path){0};
    for (size_t steps = 0; open; steps++) {
        struct path *path = &paths[open - 1];
        if (path->next >= length || steps == MOST_STEPS || open == MOST_FORKS)
            return true;
        const struct sock_filter *step = &filter[path->next++];
        if (BPF_CLASS(step->code) == BPF_RET) {
            if (BPF_RVAL(step->code) != BPF_K || kills(step->k))
                return true;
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
    return false;
}

static bool kills_at_any(const struct sock_fprog *program, const uint16_t *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (seccomp_may_kill(program->filter, program->len, calls[i]))
            return true;
    return false;
}

/* Libraries probe for features with pointers that the kernel is meant to refuse. */
static bool is_readable(const struct sock_fprog *program)
{
    return sys_is_readable(program, sizeof *program) && program->len &&
           sys_is_readable(program->filter, program->len * sizeof *program->filter);
}

void seccomp_prepare(unsigned long operation, unsigned long flags, uintptr_t address)
{
    const struct sock_fprog *program = (const void *)address;
    bool strict = operation == SECCOMP_SET_MODE_STRICT && !flags && !address;
    bool filters = operation == SECCOMP_SET_MODE_FILTER;
    if (!(strict || filters) || !agent_is_active() || (filters && !is_readable(program)))
        return;
    if (filters && kills_at_any(program, spool_calls, LENGTH_OF(spool_calls)))
        spool_forbid();
    if (filters && kills_at_any(program, unlocking_calls, LENGTH_OF(unlocking_calls)))
        own_memory_stays_locked = true;
    bool kills_this_thread =
        strict || kills_at_any(program, host_thread_calls, LENGTH_OF(host_thread_calls));
    if (!kills_this_thread && !kills_at_any(program, sender_calls, LENGTH_OF(sender_calls)))
        return;

    /* A child's sender would be born under the filter. Ours is bound only by TSYNC. */
    agent_exclude_children();
    if (kills_this_thread || (flags & SECCOMP_FILTER_FLAG_TSYNC)) {
        sender_request(REQUEST_DETACH,
                       (uintptr_t) "profiling stopped at a seccomp filter that would have killed "
                                   "the process for a system call of the agent's",
                       REQUEST_LIMIT_MS);
        sender_suspend();
        sender_resume();
    } else {
        sender_request(REQUEST_NOTE,
                       (uintptr_t) "children are not profiled, since a seccomp filter would kill "
                                   "them for a system call of the agent's",
                       REQUEST_LIMIT_MS);
    }
}
