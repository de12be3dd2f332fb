/* The counting hooks, and the rest of the -pg runtime's names. Runs in the hook.
 *
 * All seven names of that runtime are in this one object, so that a static link never pulls in
 * glibc's. A hook changes no register but the flags, and expects no stack alignment. */
#include "agent/count/arc_layout.h"
#include "asm.h"

/* From the end of the call that agent/count/patch.c writes to its function's second byte. */
#define PATCH_HOOK_OFFSET 5

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

.macro leave_hook
    restore %rdx
    restore %rcx
    restore %rax
    ret
.endm

/* The hook's return address and what lies above it, past the three saved registers. */
#define RETURN_ADDRESS 24(%rsp)
#define CALLER_ON_STACK 32(%rsp)

.macro load_callee offset
    mov RETURN_ADDRESS, %rdx
    .if \offset
    add $\offset, %rdx
    .endif
.endm

/* Counts one call. Both addresses are compared under one branch, which measured faster than two
 * even though it takes a third register. */
.macro count_arc caller, callee_offset=0
    save %rax
    save %rcx
    save %rdx
    load_callee \callee_offset
    imul $ARC_CALLER_FACTOR, \caller, %eax
    lea (%rax, %rdx, ARC_CALLEE_FACTOR), %ecx
    mov arc_cursor@gottpoff(%rip), %rax
    and %fs:CURSOR_MASK(%rax), %rcx
    add %fs:CURSOR_SLOTS(%rax), %rcx
    jz 3f
1:  mov \caller, %rax
    xor ARC_CALLER(%rcx), %rax
    xor ARC_CALLEE(%rcx), %rdx
    or %rdx, %rax
    jnz 2f
    incq ARC_COUNT(%rcx)
    .cfi_remember_state
    leave_hook
    .cfi_restore_state
2:  load_callee \callee_offset
    cmpq $0, ARC_CALLER(%rcx)
    lea ARC_SIZE(%rcx), %rcx
    jne 1b
3:  mov \caller, %rax
    jmp miss
.endm

    .section .rodata
    .p2align 3
no_caller:
    .quad ARC_BLOCK_CALLER

    .section HOOK_SECTION, "ax", @progbits

/* Called after the prologue. */
    .p2align 6
    .globl _mcount
    .type _mcount, @function
    .set _mcount, mcount
EXPORTED(mcount)
    count_arc 8(%rbp)
END(mcount)

/* Called before the prologue. */
    .p2align 6
EXPORTED(__fentry__)
    count_arc CALLER_ON_STACK
END(__fentry__)

    .p2align 6
INTERNAL(patch_hook)
    count_arc CALLER_ON_STACK, PATCH_HOOK_OFFSET
END(patch_hook)

    .p2align 6
    .weak __sanitizer_cov_trace_pc
    .type __sanitizer_cov_trace_pc, @function
__sanitizer_cov_trace_pc:
    .cfi_startproc
    _CET_ENDBR
    count_arc no_caller(%rip)
END(__sanitizer_cov_trace_pc)

/* The caller is in %rax and the callee in %rdx. The C side is built without vector registers, so
 * those need no saving. */
    .type miss, @function
miss:
    .cfi_startproc
    .cfi_adjust_cfa_offset 24
    cmpb $0, arcs_closed(%rip)
    jne 3f
    mov arc_cursor@gottpoff(%rip), %rcx
    test %rcx, %rcx
    jnz 1f
    lock incq arcs_lost(%rip) /* The agent is not relocated yet. */
    jmp 3f
1:  .irp register, rsi, rdi, r8, r9, r10, r11, rbp
    save %\register
    .endr
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    and $-16, %rsp
    mov %rax, %rdi
    mov %rdx, %rsi
    call arc_table_miss
    mov %rbp, %rsp
    .cfi_def_cfa_register %rsp
    restore %rbp
    .cfi_restore %rbp
    .irp register, r11, r10, r9, r8, rdi, rsi
    restore %\register
    .endr
3:  leave_hook
END(miss)

    .text

.macro forward name, target
EXPORTED(\name)
    jmp \target
END(\name)
.endm

    forward __monstartup, runtime_startup
    forward monstartup, runtime_startup
    forward moncontrol, runtime_control
    forward _mcleanup, runtime_cleanup

    .section .note.GNU-stack, "", @progbits
