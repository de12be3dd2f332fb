/* Starts a thread without libc. Runs on a host thread, and then in the new one. */
#include <sys/syscall.h>

#include "asm.h"

    .text

/* long arch_clone(long flags, void *stack, _Atomic uint32_t *tid, void *tls, void (*run)(void)) */
INTERNAL(arch_clone)
    mov %r8, %r9
    mov %rcx, %r8
    mov %rdx, %r10
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  .cfi_undefined %rip
    xor %ebp, %ebp
    call *%r9
    ud2
END(arch_clone)

    .section .note.GNU-stack, "", @progbits
