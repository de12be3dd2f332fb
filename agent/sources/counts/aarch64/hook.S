/* The counting hooks. Runs in the hook.
 *
 * A hook changes only x16, x17 and the flags, as a PLT stub on the way to it may. */
#include "agent/base/hook_section.h"
#include "agent/sources/counts/arc_layout.h"
#include "asm.h"

.macro load_constant register, value
    movz \register, #((\value) & 0xffff)
    movk \register, #((\value) >> 16), lsl #16
.endm

    .section HOOK_SECTION, "ax", %progbits
    .p2align 4

    .weak __sanitizer_cov_trace_pc
    .type __sanitizer_cov_trace_pc, %function
__sanitizer_cov_trace_pc:
    .cfi_startproc
    BTI_C
    mov x16, #ARC_BLOCK_CALLER
    b count_arc
END(__sanitizer_cov_trace_pc)

/* gcc passes the caller in x0 and clang does not, but both have stored a frame record. */
    .globl mcount
    .type mcount, %function
    .set mcount, _mcount
EXPORTED(_mcount)
    mov x17, x30
    .cfi_register x30, x17
    ldr x30, [x29, #8]
    XPACLRI
    mov x16, x30
    mov x30, x17
    .cfi_restore x30
    b count_arc
END(_mcount)

/* The caller is in x16 and the callee in x30. */
    .type count_arc, %function
count_arc:
    .cfi_startproc
    stp x0, x1, [sp, #-16]!
    .cfi_def_cfa_offset 16
    adrp x17, :gottprel:arc_cursor
    ldr x17, [x17, #:gottprel_lo12:arc_cursor]
    cbz x17, 5f
    mov w1, #ARC_CALLER_FACTOR
    mul w0, w16, w1
    load_constant w1, ARC_CALLEE_FACTOR
    madd w0, w30, w1, w0
    mrs x1, tpidr_el0
    add x17, x17, x1
    ldr x1, [x17, #CURSOR_MASK]
    and x0, x0, x1
    ldr x17, [x17, #CURSOR_SLOTS]
    cbz x17, 4f
    add x17, x17, x0
1:  ldp x0, x1, [x17], #ARC_SIZE
    cbz x0, 4f
    cmp x0, x16
    ccmp x1, x30, #0, eq
    b.ne 1b
    sub x17, x17, #(ARC_SIZE - ARC_COUNT)

    /* Exclusive, since a signal handler may count the same arc between the load and the store. */
2:  ldxr x0, [x17]
    add x0, x0, #1
    stxr w1, x0, [x17]
    cbnz w1, 2b
3:  .cfi_remember_state
    ldp x0, x1, [sp], #16
    .cfi_def_cfa_offset 0
    ret
    .cfi_restore_state

    /* The agent is not relocated yet. */
5:  adrp x17, arcs_lost
    add x17, x17, #:lo12:arcs_lost
    b 2b

    /* The C side is built without vector registers, so those need no saving. */
4:  adrp x17, recording_is_over
    ldrb w17, [x17, #:lo12:recording_is_over]
    cbnz w17, 3b
    stp x18, x30, [sp, #-128]!
    .cfi_def_cfa_offset 144
    .cfi_offset x30, -136
    stp x2, x3, [sp, #16]
    stp x4, x5, [sp, #32]
    stp x6, x7, [sp, #48]
    stp x8, x9, [sp, #64]
    stp x10, x11, [sp, #80]
    stp x12, x13, [sp, #96]
    stp x14, x15, [sp, #112]
    mov x0, x16
    mov x1, x30
    bl arc_table_miss
    ldp x2, x3, [sp, #16]
    ldp x4, x5, [sp, #32]
    ldp x6, x7, [sp, #48]
    ldp x8, x9, [sp, #64]
    ldp x10, x11, [sp, #80]
    ldp x12, x13, [sp, #96]
    ldp x14, x15, [sp, #112]
    ldp x18, x30, [sp], #128
    .cfi_def_cfa_offset 16
    .cfi_restore x30
    b 3b
END(count_arc)

/* No stub calls a hook on this CPU. */
    .section .rodata
    .p2align 3
    .globl counting_hooks
    .hidden counting_hooks
counting_hooks:
    .quad 0, 0, 0

    .section .note.GNU-stack, "", %progbits
