/* Starts a thread without libc. Runs on a host thread, and then in the new one. */
#include <sys/syscall.h>

#include "asm.h"

    .text
    .p2align 2

/* long arch_clone(long flags, void *stack, _Atomic uint32_t *tid, void *tls, void (*run)(void)) */
INTERNAL(arch_clone)
    mov x5, x4
    mov x4, x2
    mov x8, #SYS_clone
    svc #0
    cbz x0, 1f
    ret
1:  .cfi_undefined x30
    mov x29, #0
    blr x5
    brk #0
END(arch_clone)

    .section .note.GNU-stack, "", %progbits
