/* The way into a timed call, and the way out. Runs in the hook.
 *
 * The function finds the stack as its caller left it, so arguments there stay in place, and no
 * register changes but the flags. Calls and returns stay paired, so both are predicted. The C side
 * is built without vector registers, and needs no stack alignment. */
#include "agent/unwind/return_stubs.h"
#include "asm.h"

#define SCRATCH_SIZE 72

.macro save_scratch
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
.endm

/* Leaves the flags alone. */
.macro restore_scratch
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
.endm

.macro move_stack bytes
    lea \bytes(%rsp), %rsp
    .cfi_adjust_cfa_offset -(\bytes)
.endm

    .text

/* A patch_hook's code. timing_enter puts the original's address in the tag's place. */
    .p2align 6
INTERNAL(timing_entry)
    move_stack -8
    save_scratch
    lea SCRATCH_SIZE(%rsp), %rdi
    call timing_enter
    test %al, %al
    restore_scratch
    jz 1f
    .cfi_remember_state
    move_stack 16
    jmp *-8(%rsp) /* to the stub, whose call writes the same word again */
    .cfi_restore_state
1:  move_stack 8
    jmp *-8(%rsp)
END(timing_entry)

/* Comes from a stub, which has put its number where the tag was. */
    .p2align 6
    .fill 60, 1, 0xcc
    .long return_stubs - . /* for the stubs' unwind rule */
    .type timing_exit, @function
timing_exit:
    .cfi_startproc
    .cfi_def_cfa_offset 0
    move_stack -16
    save_scratch
    lea SCRATCH_SIZE(%rsp), %rdi
    call timing_leave
    restore_scratch
    move_stack 8
    ret
END(timing_exit)

/* void timing_call_on_stack(void (*function)(void *), void *argument, void *stack)
 * It also keeps the x87 and SSE registers, which hold results and which the loader may use. */
INTERNAL(timing_call_on_stack)
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    lea -512(%rdx), %rsp
    and $-16, %rsp
    fxsave64 (%rsp)
    mov %rdi, %rax
    mov %rsi, %rdi
    call *%rax
    fxrstor64 (%rsp)
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
END(timing_call_on_stack)

#define DW_CFA_expression 0x10
#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const1u 0x08
#define DW_OP_const1s 0x09
#define DW_OP_dup 0x12
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_shl 0x24
#define DW_OP_shra 0x26
#define DW_OP_breg_rsp 0x77
#define DW_OP_deref_size 0x94
#define MINUS_8 0x78 /* as a signed LEB128 */
#define RSP 7
#define RETURN 16

#define JUMP_DISTANCE_AT 12

/* Replaces an address with the one that the 32-bit distance stored there leads to. */
#define FOLLOW                                                                                     \
    DW_OP_dup, DW_OP_deref_size, 4, DW_OP_const1u, 32, DW_OP_shl, DW_OP_const1u, 32, DW_OP_shra,   \
        DW_OP_plus

/* One rule lets the host's unwinder through all of the stubs. It finds the stub by the word below
 * the stack pointer, then by its jump the word before timing_exit, and by that the stub's site. A
 * stub has no frame, but libgcc tells frames apart by their CFA, so it gets one that no call has.
 *
 * They have a section to themselves, whose pages are not read until something is timed. */
    .section .text.unlikely.return_stubs, "ax", @progbits
    .p2align 4
    .type timed_call, @function
timed_call:
    .cfi_startproc
    .cfi_def_cfa %rsp, 4
    .cfi_escape DW_CFA_val_expression, RSP, 2, DW_OP_breg_rsp, 0
    .cfi_escape DW_CFA_expression, RETURN, 33
    .cfi_escape DW_OP_breg_rsp, MINUS_8, DW_OP_deref, DW_OP_const1s, 256 - RETURN_STUB_SIZE
    .cfi_escape DW_OP_and, DW_OP_dup, DW_OP_plus_uconst, JUMP_DISTANCE_AT, FOLLOW, FOLLOW
    .cfi_escape DW_OP_deref, DW_OP_plus, DW_OP_plus_uconst, RETURN_SITE_CALLER
    .fill RETURN_STUB_SIZE, 1, 0xcc /* unwinders look one byte before a return address */

    .globl return_stub_code
    .hidden return_stub_code
return_stub_code:
    .set number, 0
    .rept RETURN_STUB_COUNT
    call *-16(%rsp)
    movw $number, -16(%rsp)
    .byte 0xe9 /* jmp, always in its long form */
    .long timing_exit - . - 4
    .set number, number + 1
    .endr
END(timed_call)

    .section .note.GNU-stack, "", @progbits
