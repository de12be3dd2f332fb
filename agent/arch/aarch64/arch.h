/* The system call instruction on aarch64. Safe everywhere. */
#ifndef AGENT_ARCH_H
#define AGENT_ARCH_H

#include <linux/audit.h>
#include <stdint.h>

#define ARCH_AUDIT_ID AUDIT_ARCH_AARCH64

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

/* Returns the new thread's id, or -errno. `run` must not return. */
long arch_clone(long flags, void *stack, _Atomic uint32_t *tid, void *tls, void (*run)(void));

/* Only hooks in patched code need this, and there are none here. */
static inline void arch_call_on_stack(void *argument, void (*function)(void *argument),
                                      void *stack_top)
{
    (void)argument, (void)function, (void)stack_top;
    __builtin_trap();
}

static inline uintptr_t arch_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

#endif
