/* The hooks for a -pg program that was attached to. Each counts the call, and then goes on to
 * glibc's, so that the program's own gmon.out stays whole. Runs in the hook. */
#include "agent/base/hook_section.h"
#include "asm.h"

/* `caller` is read with %rbp still the program's, and ten registers on the stack. */
.macro chain caller, next
    cmpb $0, recording_is_over(%rip)
    jne 1f
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    .cfi_rel_offset %rbx, 0
    mov \caller, %rdi
    mov 80(%rsp), %rsi
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    and $-16, %rsp
    call arc_table_miss
    mov %rbx, %rsp
    .cfi_def_cfa_register %rsp
    .irp register, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %rbx
    .endr
1:  jmp *\next(%rip)
.endm

    .section HOOK_SECTION, "ax", @progbits

INTERNAL(chained_mcount)
    chain 8(%rbp), chain_next_mcount
END(chained_mcount)

INTERNAL(chained_fentry)
    chain 88(%rsp), chain_next_fentry
END(chained_fentry)

    .section .note.GNU-stack, "", @progbits
