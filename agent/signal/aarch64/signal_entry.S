/* The signal handler's first and last instructions. */
#include <sys/syscall.h>

#include "agent/signal/signal_layout.h"
#include "asm.h"

    .text
    .p2align 2

/* void signal_entry(int number, siginfo_t *info, void *context) */
INTERNAL(signal_entry)
    stp x0, x30, [sp, #-32]!
    .cfi_adjust_cfa_offset 32
    .cfi_offset x30, -24
    stp x1, x2, [sp, #16]
    mov x0, x1
    bl sample_signal_thread_of
    ldp x1, x2, [sp, #16]
    ldp x3, x30, [sp], #32
    .cfi_adjust_cfa_offset -32
    .cfi_restore x30
    cbnz x0, 1f
    mov x0, x3
    b sample_signal_pass_on
1:  mov x19, sp /* The return from the signal restores every register. */
    .cfi_def_cfa_register x19
    mov x20, x30
    .cfi_register x30, x20
    ldr x3, [x0, #THREAD_HANDLER_STACK]
    mov sp, x3
    bl sample_signal_take
    mov sp, x19
    mov x30, x20
    ret
END(signal_entry)

/* Debuggers and unwinders know a signal frame by exactly these two instructions, when neither they
 * nor the one before them has unwind information. */
    nop
    .globl signal_return
    .hidden signal_return
    .type signal_return, %function
signal_return:
    mov x8, #SYS_rt_sigreturn
    svc #0
    .size signal_return, . - signal_return

    .section .note.GNU-stack, "", %progbits
