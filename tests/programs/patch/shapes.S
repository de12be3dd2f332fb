/* Functions from a long to a long, whose first bytes each call for another way of patching. */

.macro function name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
    .cfi_restore \register
.endm

/* Keeps all padding out of a short jump's reach, and ends at the start of a cache line. */
.macro wall
    .cfi_startproc
    .p2align 1, 0xfc
    .fill 66, 2, 0xc0ff
    .balignw 64, 0xc0ff
    .cfi_endproc
.endm

    .text
    .p2align 6

/* With padding nearby. */

function one_byte_pushes
    save %rbp
    save %rbx
    mov %rdi, %rbx
    lea 3(%rbx), %rax
    restore %rbx
    restore %rbp
    ret
end one_byte_pushes
    .p2align 5

function only_returns
    ret
end only_returns
    .p2align 4

/* Some of these calls cross a cache line. */
function calls_from_every_offset
    save %rbx
    mov $0, %eax
    .rept 64
    call .Lcalled_from_every_offset
    .endr
    restore %rbx
    ret
end calls_from_every_offset
    .p2align 5

function called_from_every_offset
.Lcalled_from_every_offset:
    mov $1, %eax
    ret
end called_from_every_offset
    .p2align 5

function jumps_on
    inc %rdi
    inc %rdi
    jmp .Ljumped_to
end jumps_on
    .p2align 5

function jumped_to
.Ljumped_to:
    lea (%rdi, %rdi), %rax
    ret
end jumped_to
    .p2align 5

function reads_a_global
    cmpq $7, seven(%rip)
    sete %al
    movzbl %al, %eax
    add %rdi, %rax
    ret
end reads_a_global
    .p2align 5

/* Its cold part is entered with values in the flags and below the stack pointer. */
function has_a_cold_part
    mov %rdi, -8(%rsp)
    cmp $5, %rdi
    jbe has_a_cold_part.cold
    mov %rdi, %rax
    ret
end has_a_cold_part
    .p2align 5

function has_a_cold_part.cold
    setb %al
    movzbl %al, %eax
    add -8(%rsp), %rax
    ret
end has_a_cold_part.cold
    .p2align 5

function loops_to_its_entry
1:  shr %rdi
    cmp $3, %rdi
    ja 1b
    mov %rdi, %rax
    ret
end loops_to_its_entry
    .p2align 5

/* Only its table shows that it loops to its second instruction. */
function switches_in_a_loop
    save %rbx
1:  lea .Lcases(%rip), %rbx
    shr %rdi
    xor %eax, %eax
    test %rdi, %rdi
    setne %al
    movslq (%rbx, %rax, 4), %rax
    add %rbx, %rax
    jmp *%rax
2:  restore %rbx
    mov $11, %eax
    ret
end switches_in_a_loop
    .section .rodata
    .p2align 2
.Lcases:
    .long 2b - .Lcases, 1b - .Lcases
    .text
    .p2align 5

function takes_the_carry
    mov %rdi, %rax
    adc $0, %rax
    ret
end takes_the_carry
    .p2align 5

function passes_the_carry
    mov $7, %eax
    cmp %rax, %rdi
    call takes_the_carry
    ret
end passes_the_carry
    .p2align 6

/* With none. */

    wall
function changes_what_it_saved
    save %rbx
    save %r12
    mov %rdi, %rbx
    mov %rdi, %r12
    mov $1000, %eax
    add %rbx, %rax
    add %r12, %rax
    restore %r12
    restore %rbx
    ret
end changes_what_it_saved

function makes_a_frame
    save %rbp
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    sub $0x100, %rsp
    mov %rdi, -8(%rbp)
    mov -8(%rbp), %rax
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
end makes_a_frame

function calls_at_once
    save %rbx
    call jumped_to
    restore %rbx
    ret
end calls_at_once

    wall
/* Its one long instruction on each way lies between a comparison and the use of its flags. */
function branches_at_once
    save %rbx
    cmp $3, %rdi
    jl 1f
    mov $20, %eax
    sete %al
    .cfi_remember_state
    restore %rbx
    ret
    .cfi_restore_state
1:  mov $30, %eax
    seto %al
    adc $0, %eax
    restore %rbx
    ret
end branches_at_once

function has_only_short_instructions
    mov %rdi, %rax
    neg %rax
    ret
end has_only_short_instructions

function is_too_small
    xor %eax, %eax
    ret
end is_too_small
    wall

/* With no padding, but with a long instruction nearby. */

function borrows_room
    save %rbx
    lea 5(%rdi), %rax
    restore %rbx
    ret
end borrows_room

function lends_room
    mov $4, %eax
    cmp %rax, %rdi
    lea seven(%rip), %rax
    mov (%rax), %rax
    adc %rdi, %rax
    ret
end lends_room
    wall

    .data
seven:
    .quad 7

    .section .note.GNU-stack, "", @progbits
