/* The least that a hook can do and still tell arcs apart: hash, compare and add. It has one table
 * of a fixed size, loses counts when arcs collide, and reports to nobody. For x86-64.
 *
 * Preload it before empty_hook.c, which has the rest of the -pg runtime. */
__asm__(".local slots; .comm slots, 1 << 19, 64\n"
        ".pushsection .text; .p2align 6; .globl mcount; .type mcount, @function\n"
        "mcount: push %rax; push %rcx\n"
        "    imul $32, 8(%rbp), %eax; imul $0x4f1bbcdd, 16(%rsp), %ecx; add %eax, %ecx\n"
        "    and $(1 << 19) - 32, %ecx; lea slots(%rip), %rax; add %rax, %rcx\n"
        "    mov 8(%rbp), %rax; cmp %rax, (%rcx); jne 2f\n"
        "    mov 16(%rsp), %rax; cmp %rax, 8(%rcx); jne 2f\n"
        "1:  addq $1, 16(%rcx); pop %rcx; pop %rax; ret\n"
        "2:  mov 8(%rbp), %rax; mov %rax, (%rcx); mov 16(%rsp), %rax; mov %rax, 8(%rcx); jmp 1b\n"
        ".popsection");
