/* The same calls as the other wrappers see, when they are made by number. Runs on host threads. */
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/host/confine.h"
#include "agent/host/exec.h"
#include "agent/host/memory_lock.h"
#include "agent/host/seccomp.h"
#include "agent/host/signal_stack.h"
#include "agent/host/wrap.h"
#include "agent/lifecycle/agent.h"
#include "agent/loop/sender.h"
#include "agent/signal/sample_signal.h"

WRAP(syscall);
WRAP(prctl);

static long with_errno(long result)
{
    if ((unsigned long)result < -4095UL)
        return result;
    errno = (int)-result;
    return -1;
}

/* An allocator may make system calls before dlsym, which may allocate, can be used. */
static long call_real(long number, long a, long b, long c, long d, long e, long f)
{
    if (!HAS_REAL(syscall))
        return with_errno(arch_syscall(number, a, b, c, d, e, f));
    return REAL(syscall)(number, a, b, c, d, e, f);
}

static void before_prctl(long option, long mode, long program)
{
    if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_STRICT)
        seccomp_prepare(SECCOMP_SET_MODE_STRICT, 0, 0);
    else if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_FILTER)
        seccomp_prepare(SECCOMP_SET_MODE_FILTER, 0, (uintptr_t)program);
}

static long call_alone(long number, long a, long b)
{
    sender_suspend();
    long result = call_real(number, a, b, 0, 0, 0, 0);
    sender_resume();
    return result;
}

static long call_and_follow(long number, long a, long b, long c)
{
    long result = call_real(number, a, b, c, 0, 0, 0);
    if (result == 0)
        confine_follow_credentials();
    return result;
}

static bool is_action(long address)
{
    return !address || sys_is_readable((const void *)address, sizeof(struct kernel_sigaction));
}

static long swap_action(long number, long action, long old, long mask_size)
{
    if (number == SAMPLE_SIGNAL && agent_is_active() && is_action(action) && is_action(old)) {
        sample_signal_swap_action((const void *)action, (void *)old);
        return 0;
    }
    long result = call_real(SYS_rt_sigaction, number, action, old, mask_size, 0, 0);
    if (result == 0)
        signal_stack_follow_action((int)number, (const void *)action, (void *)old);
    return result;
}

static long intercept(long number, long a, long b, long c, long d, long e, long f)
{
    switch (number) {
    case SYS_unshare:
    case SYS_setns:
        if (number == SYS_unshare ? confine_unshare_needs_one_thread(a)
                                  : confine_setns_needs_one_thread(b))
            return call_alone(number, a, b);
        break;
    case SYS_setuid:
    case SYS_setgid:
    case SYS_setreuid:
    case SYS_setregid:
    case SYS_setresuid:
    case SYS_setresgid:
    case SYS_setgroups:
    case SYS_capset:
        return call_and_follow(number, a, b, c);
    case SYS_rt_sigaction:
        return swap_action(a, b, c, d);
    case SYS_sigaltstack:
        signal_stack_prepare((const void *)a);
        break;
    case SYS_mlockall:
        return memory_lock_conclude((int)a, (int)call_real(number, a, 0, 0, 0, 0, 0));
    case SYS_seccomp:
        seccomp_prepare((unsigned long)a, (unsigned long)b, (uintptr_t)c);
        break;
    case SYS_prctl:
        before_prctl(a, b, c);
        break;
    case SYS_exit_group:
        agent_hand_over(WIRE_BATCH_EXIT);
        break;
    case SYS_execve:
    case SYS_execveat:
        return exec_by_number(number, (const long[]){a, b, c, d, e});
    case SYS_chroot:
    case SYS_pivot_root:
        agent_hand_over(0);
        break;
    default:
        break;
    }
    return call_real(number, a, b, c, d, e, f);
}

long WRAPPER(syscall)(long number, ...)
{
    va_list list;
    va_start(list, number);
    long a = va_arg(list, long), b = va_arg(list, long), c = va_arg(list, long);
    long d = va_arg(list, long), e = va_arg(list, long), f = va_arg(list, long);
    va_end(list);
    return intercept(number, a, b, c, d, e, f);
}

int WRAPPER(prctl)(int option, ...)
{
    va_list list;
    va_start(list, option);
    long a = va_arg(list, long), b = va_arg(list, long);
    long c = va_arg(list, long), d = va_arg(list, long);
    va_end(list);
    before_prctl(option, a, b);
    if (!HAS_REAL(prctl))
        return (int)with_errno(sys_call(SYS_prctl, option, a, b, c, d));
    return REAL(prctl)(option, a, b, c, d);
}
