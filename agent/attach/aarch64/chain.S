/* The hook for a -pg program that was attached to. It counts the call, and then goes on to glibc's,
 * so that the program's own gmon.out stays whole. Runs in the hook.
 *
 * glibc's is an ordinary function, so the program expects no more to be kept than for a call. */
#include "agent/base/hook_section.h"
#include "asm.h"

    .section HOOK_SECTION, "ax", %progbits
    .p2align 2

/* This CPU has no -mfentry. */
    .globl chained_fentry
    .hidden chained_fentry
    .set chained_fentry, chained_mcount
INTERNAL(chained_mcount)
    adrp x17, recording_is_over
    ldrb w17, [x17, #:lo12:recording_is_over]
    cbnz w17, 1f
    stp x0, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    mov x1, x30
    ldr x30, [x29, #8]
    XPACLRI
    mov x0, x30
    bl arc_table_miss
    ldp x0, x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
1:  adrp x17, chain_next_mcount
    ldr x17, [x17, #:lo12:chain_next_mcount]
    br x17
END(chained_mcount)

    .section .note.GNU-stack, "", %progbits
