/* The system call instruction on x86-64. Safe everywhere. */
#ifndef AGENT_ARCH_H
#define AGENT_ARCH_H

#include <linux/audit.h>
#include <stdint.h>

#define ARCH_AUDIT_ID AUDIT_ARCH_X86_64

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* Returns the new thread's id, or -errno. `run` must not return. */
long arch_clone(long flags, void *stack, _Atomic uint32_t *tid, void *tls, void (*run)(void));

/* It keeps the x87 and SSE registers, which may hold the host's values and which the loader may
 * use. */
void arch_call_on_stack(void *argument, void (*function)(void *argument), void *stack_top);

static inline uintptr_t arch_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

#endif
