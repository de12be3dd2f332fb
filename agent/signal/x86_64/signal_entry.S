/* The signal handler's first and last instructions. */
#include <sys/syscall.h>

#include "agent/signal/signal_layout.h"
#include "asm.h"

    .text

/* void signal_entry(int number, siginfo_t *info, void *context) */
INTERNAL(signal_entry)
    push %rdi
    push %rsi
    push %rdx
    .cfi_adjust_cfa_offset 24
    mov %rsi, %rdi
    call sample_signal_thread_of
    pop %rdx
    pop %rsi
    pop %rdi
    .cfi_adjust_cfa_offset -24
    test %rax, %rax
    jz sample_signal_pass_on
    mov %rax, %rdi
    mov %rsp, %rbx /* The return from the signal restores every register. */
    .cfi_def_cfa_register %rbx
    mov THREAD_HANDLER_STACK(%rdi), %rsp
    call sample_signal_take
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp
    ret
END(signal_entry)

/* Debuggers and unwinders know a signal frame by exactly these two instructions, when neither they
 * nor the byte before them has unwind information. */
    nop
    .globl signal_return
    .hidden signal_return
    .type signal_return, @function
signal_return:
    movq $SYS_rt_sigreturn, %rax
    syscall
    .size signal_return, . - signal_return

    .section .note.GNU-stack, "", @progbits
