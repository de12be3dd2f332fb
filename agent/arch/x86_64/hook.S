/* The counting hooks, and the rest of the -pg runtime's names. Runs in the hook.
 *
 * All seven names of that runtime are in this one object, so that a static link never pulls in
 * glibc's. A hook changes no register but the flags, and expects no stack alignment. */
#include "agent/count/arc_layout.h"
#include "asm.h"

/* From the end of the call that agent/count/patch.c writes to its function's second byte. */
#define PATCH_HOOK_OFFSET 5

/* Counts one call. `load_caller` and `load_callee` each put an address in the register given. */
.macro count_arc load_caller, load_callee
    mov %rax, -8(%rsp)
    mov %rcx, -16(%rsp)
    \load_caller %rcx
    \load_callee %rax
    imul $ARC_HASH_FIRST, %ecx, %ecx
    add %eax, %ecx
    imul $ARC_HASH_SECOND, %rcx, %rcx
    shr $ARC_HASH_SHIFT, %rcx
    mov arc_cursor@gottpoff(%rip), %rax
    and %fs:CURSOR_MASK(%rax), %rcx
    add %fs:CURSOR_SLOTS(%rax), %rcx
    jz 3f
1:  \load_caller %rax
    cmp %rax, ARC_CALLER(%rcx)
    jne 2f
    \load_callee %rax
    cmp %rax, ARC_CALLEE(%rcx)
    jne 2f
    incq ARC_COUNT(%rcx)
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    ret
2:  cmpq $0, ARC_CALLER(%rcx)
    lea ARC_SIZE(%rcx), %rcx
    jne 1b
3:  \load_caller %rax
    \load_callee %rcx
    jmp miss
.endm

.macro return_address register
    mov (%rsp), \register
.endm

.macro caller_in_frame register
    mov 8(%rbp), \register
.endm

.macro caller_on_stack register
    mov 8(%rsp), \register
.endm

.macro patched_function register
    mov (%rsp), \register
    add $PATCH_HOOK_OFFSET, \register
.endm

.macro no_caller register
    mov $ARC_BLOCK_CALLER, \register
.endm

    .section HOOK_SECTION, "ax", @progbits

/* Called after the prologue. */
    .p2align 6
    .globl _mcount
    .type _mcount, @function
    .set _mcount, mcount
EXPORTED(mcount)
    count_arc caller_in_frame, return_address
END(mcount)

/* Called before the prologue. */
    .p2align 6
EXPORTED(__fentry__)
    count_arc caller_on_stack, return_address
END(__fentry__)

    .p2align 6
INTERNAL(patch_hook)
    count_arc caller_on_stack, patched_function
END(patch_hook)

    .p2align 6
    .weak __sanitizer_cov_trace_pc
    .type __sanitizer_cov_trace_pc, @function
__sanitizer_cov_trace_pc:
    .cfi_startproc
    _CET_ENDBR
    count_arc no_caller, return_address
END(__sanitizer_cov_trace_pc)

/* The caller is in %rax and the callee in %rcx, whose own values are below the stack pointer.
 * The C side is built without vector registers, so those need no saving. */
    .type miss, @function
miss:
    .cfi_startproc
    cmpb $0, arcs_closed(%rip)
    jne 2f
    lea -24(%rsp), %rsp
    .cfi_adjust_cfa_offset 24
    mov %rbp, (%rsp)
    .cfi_offset %rbp, -32
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    and $-16, %rsp
    mov %rax, %rdi
    mov %rcx, %rsi
    mov arc_cursor@gottpoff(%rip), %rax
    test %rax, %rax
    jz 3f
    call arc_table_miss
1:  lea -56(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx
    pop %\register
    .endr
    .cfi_remember_state
    pop %rbp
    .cfi_def_cfa %rsp, 24
    .cfi_restore %rbp
    lea 16(%rsp), %rsp
    .cfi_def_cfa_offset 8
2:  mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    ret
    .cfi_restore_state
3:  lock incq arcs_lost(%rip) /* The agent is not relocated yet. */
    jmp 1b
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
