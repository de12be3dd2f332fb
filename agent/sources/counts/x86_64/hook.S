/* The counting hooks. Runs in the hook.
 * A hook changes no register but the flags, and expects no stack alignment. */
#include "agent/base/hook_section.h"
#include "agent/patch/x86_64/stub_layout.h"
#include "agent/sources/counts/arc_layout.h"
#include "asm.h"

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

.macro leave_hook
    restore %rcx
    restore %rax
    ret
.endm

/* The hook's return address and what lies above it, past the two saved registers. */
#define RETURN_ADDRESS 16(%rsp)
#define CALLER_ON_STACK 24(%rsp)

/* Counts one call. Every instruction shows in the benchmark. In mcount, a hit fits one cache line,
 * and no branch, or pair that fuses into one, touches a 32-byte boundary: that slows Skylake. */
.macro count_arc caller, callee=RETURN_ADDRESS
    save %rax
    save %rcx
    imul $ARC_CALLER_FACTOR, \caller, %eax
    imul $ARC_CALLEE_FACTOR, \callee, %ecx
    add %eax, %ecx
    mov arc_cursor@gottpoff(%rip), %rax
    and %fs:CURSOR_MASK(%rax), %rcx
    add %fs:CURSOR_SLOTS(%rax), %rcx
    mov \caller, %rax
    jz 3f
1:  cmp %rax, ARC_CALLER(%rcx)
    jne 2f
    mov \callee, %rax
    cmp %rax, ARC_CALLEE(%rcx)
    jne 2f
    addq $1, ARC_COUNT(%rcx)
    .cfi_remember_state
    leave_hook
    .cfi_restore_state
2:  mov \caller, %rax
    cmpq $0, ARC_CALLER(%rcx)
    lea ARC_SIZE(%rcx), %rcx
    jne 1b
3:  mov \callee, %rcx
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

/* Called by the stub at a patched entry, whose address stands for the callee. */
    .p2align 6
INTERNAL(stub_count_hook)
    testb $((1 << SPLIT_LINE_BITS) - 4), 8(%rsp)
    jz count_split_call
.Lcount_in_table:
    count_arc CALLER_ON_STACK
END(stub_count_hook)

/* For a caller that may be in split_calls.h. Its slot is used only until it is half full, so that it
 * cannot wrap. */
    .p2align 6
    .type count_split_call, @function
count_split_call:
    .cfi_startproc
    save %rax
    save %rcx
    mov RETURN_ADDRESS, %rcx
    movslq -4(%rcx), %rax /* of the stub's call */
    mov HOOK_TO_SPLIT_CALLS(%rcx, %rax), %rax
    test %rax, %rax
    jz 2f
    save %rdx
    mov 32(%rsp), %rdx
    and $-STUB_ALIGNMENT, %rcx
    add STUB_FUNCTION(%rcx), %ecx
    sub %edx, %ecx
    sub SPLIT_FIRST_LINE(%rax), %rdx
    shr $SPLIT_LINE_BITS, %rdx
    cmp SPLIT_LINE_COUNT(%rax), %rdx
    jae 1f
    cmp SPLIT_DISPLACEMENTS(%rax, %rdx, 8), %ecx
    jne 1f
    mov SPLIT_SLOT_ENDS(%rax, %rdx, 8), %ecx
    jrcxz 1f
    mov SPLIT_ARRAY(%rax), %rax
    mov %fs:(%rax), %rax
    test %rax, %rax
    jz 1f
    cmpl $0, -8(%rax, %rcx)
    js 1f
    incl -8(%rax, %rcx)
    .cfi_remember_state
    restore %rdx
    leave_hook
    .cfi_restore_state
1:  restore %rdx
2:  restore %rcx
    restore %rax
    jmp .Lcount_in_table
END(count_split_call)

/* Called by a tap's stub, in the middle of a function, where even the flags are in use. */
INTERNAL(stub_tap_hook)
    save %rax
    lahf
    seto %al
    save %rax
    mov 16(%rsp), %rax
    and $-STUB_ALIGNMENT, %rax
    save TAP_CALLEE(%rax)
    mov TAP_DEPTH(%rax), %rax
    save "32(%rsp, %rax)"
    call count_pushed_arc
    add $16, %rsp
    .cfi_adjust_cfa_offset -16
    restore %rax
    add $0x7f, %al /* overflows if the flag was set; POPF is many times slower */
    sahf
    restore %rax
    ret
END(stub_tap_hook)

    .type count_pushed_arc, @function
count_pushed_arc:
    .cfi_startproc
    count_arc CALLER_ON_STACK, 32(%rsp)
END(count_pushed_arc)

/* Called by a call site's stub, which has saved %rcx below the return address. %rcx holds the thread's
 * slots, and comes back as those to add to. */
INTERNAL(stub_slots_hook)
    lea -8(%rsp), %rsp
    .cfi_adjust_cfa_offset 8
    .irp register, rax, rdx, rsi, rdi, r8, r9, r10, r11, rbp
    save %\register
    .endr
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov 80(%rsp), %rdi
    mov %rcx, %rsi
    and $-16, %rsp
    call slots_assist
    mov %rax, %rcx
    mov %rbp, %rsp
    .cfi_def_cfa_register %rsp
    restore %rbp
    .cfi_restore %rbp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rax
    restore %\register
    .endr
    lea 8(%rsp), %rsp
    .cfi_adjust_cfa_offset -8
    ret
END(stub_slots_hook)

    .p2align 6
    .weak __sanitizer_cov_trace_pc
    .type __sanitizer_cov_trace_pc, @function
__sanitizer_cov_trace_pc:
    .cfi_startproc
    _CET_ENDBR
    count_arc no_caller(%rip)
END(__sanitizer_cov_trace_pc)

/* The caller is in %rax and the callee in %rcx. The C side is built without vector registers, so
 * those need no saving. */
    .type miss, @function
miss:
    .cfi_startproc
    .cfi_adjust_cfa_offset 16
    cmpb $0, recording_is_over(%rip)
    jne 3f
    .irp register, rdx, rsi, rdi, r8, r9, r10, r11, rbp
    save %\register
    .endr
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov arc_cursor@gottpoff(%rip), %rdx
    test %rdx, %rdx
    jnz 1f
    lock incq arcs_lost(%rip) /* The agent is not relocated yet. */
    jmp 2f
1:  and $-16, %rsp
    mov %rax, %rdi
    mov %rcx, %rsi
    call arc_table_miss
2:  mov %rbp, %rsp
    .cfi_def_cfa_register %rsp
    restore %rbp
    .cfi_restore %rbp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx
    restore %\register
    .endr
3:  leave_hook
END(miss)

    .section .data.rel.ro, "aw"
    .p2align 3
    .globl counting_hooks
    .hidden counting_hooks
counting_hooks:
    .quad stub_count_hook, stub_slots_hook, stub_tap_hook

    .section .note.GNU-stack, "", @progbits
