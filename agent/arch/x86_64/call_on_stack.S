/* arch_call_on_stack. Runs in the hook, with signals held back. */
#include "asm.h"

    .text

INTERNAL(arch_call_on_stack)
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    lea -512(%rdx), %rsp
    and $-16, %rsp
    fxsave64 (%rsp)
    call *%rsi
    fxrstor64 (%rsp)
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
END(arch_call_on_stack)

    .section .note.GNU-stack, "", @progbits
