/* Assembly with no call frame information, in the styles of bignum and crypto libraries. */
#ifndef TESTS_PROGRAMS_UNWIND_BARE_H
#define TESTS_PROGRAMS_UNWIND_BARE_H

typedef void bare_function(long rounds, void (*callback)(void));

/* Saves registers, and keeps a return address that is not its own among its variables. */
bare_function bare_saving;

/* Aligns its stack, and keeps the old stack pointer in its frame. */
bare_function bare_realigning;

/* Jumps through a register, and ends in a tail call. */
bare_function bare_dispatching;
bare_function bare_calling;

#ifdef __x86_64__
__asm__(".text\n"
        "bare_saving: push %rbx; push %rbp; push %r12; sub $40, %rsp\n"
        "lea bare_decoy(%rip), %rax; mov %rax, (%rsp); mov %rax, 8(%rsp); mov $3, %ebp\n"
        "1: imul %rbp, %rbx; add %rbx, %rbp; pxor %xmm4, %xmm5; dec %rdi; jz 2f; jmp 1b\n"
        "2: add $40, %rsp; pop %r12; pop %rbp; pop %rbx; ret\n"

        "bare_realigning: mov %rsp, %rax; push %rbx; push %rbp; sub $200, %rsp; and $-64, %rsp\n"
        "mov %rax, 24(%rsp); xor %ebp, %ebp\n"
        "1: mov %rdi, 8(%rsp); mov $1, %ah; dec %rdi; jnz 1b\n"
        "mov 24(%rsp), %rsi; mov -16(%rsi), %rbp; mov -8(%rsi), %rbx; lea (%rsi), %rsp; ret\n"

        "bare_dispatching: push %rbp; lea 1f(%rip), %rbp; jmp *%rbp; nop\n"
        "1: dec %rdi; jnz 1b; pop %rbp; mov $5, %edi; jmp bare_saving\n"

        "bare_calling: push %rbp; push %rbx; push %r12; push %r13; push %r14; xor %ebp, %ebp\n"
        "call *%rsi\n"
        "bare_decoy: pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
#else
__asm__(".text; .p2align 2\n"
        "bare_saving: stp x19, x29, [sp, #-48]!; str x30, [sp, #32]\n"
        "adr x30, bare_decoy; mov x29, #3\n"
        "1: mul x19, x19, x29; subs x0, x0, #1; b.eq 2f; b 1b\n"
        "2: ldr x30, [sp, #32]; ldp x19, x29, [sp], #48; ret\n"

        "bare_realigning: mov x9, sp; sub x10, sp, #256; and sp, x10, #-64; str x9, [sp, #24]\n"
        "1: mov x9, #0; sub x0, x0, #1; cbnz x0, 1b\n"
        "ldr x9, [sp, #24]; mov sp, x9; ret\n"

        "bare_dispatching: str x29, [sp, #-16]!; adr x29, 1f; br x29\n"
        "1: subs x0, x0, #1; b.ne 1b; ldr x29, [sp], #16; mov x0, #5; b bare_saving\n"

        "bare_calling: sub sp, sp, #64; stp x29, x30, [sp, #32]; mov x29, #0; blr x1\n"
        "bare_decoy: ldp x29, x30, [sp, #32]; add sp, sp, #64; ret");
#endif

#endif
