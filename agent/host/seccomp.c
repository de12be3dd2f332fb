/* Runs a seccomp filter over the agent's system calls before it is installed. Host threads. */
#include "agent/host/seccomp.h"

#include <linux/seccomp.h>

#include "agent/base/own_memory.h"
#include "agent/lifecycle/agent.h"
#include "agent/link/spool.h"
#include "agent/loop/sender.h"
#include "agent/patch/text.h"
#include "agent/settings/run.h"
#include "common/seccomp.h"

static bool kills_at_any(const struct sock_fprog *program, enum seccomp_group group)
{
    return seccomp_find_fatal_call(program->filter, program->len, group) >= 0;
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
    if (filters && kills_at_any(program, SECCOMP_SPOOL_CALLS))
        spool_forbid();
    if (filters && kills_at_any(program, SECCOMP_UNLOCKING_CALLS))
        own_memory_stays_locked = true;
    bool kills_this_thread =
        strict || kills_at_any(program, SECCOMP_HOST_THREAD_CALLS) ||
        (this_run.is_attached && kills_at_any(program, SECCOMP_ATTACHED_CALLS));
    bool kills_patcher = filters && kills_at_any(program, SECCOMP_PATCHING_CALLS) && !text_forbid();
    if (!kills_this_thread && !kills_patcher && !kills_at_any(program, SECCOMP_SENDER_CALLS))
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
