/* stub.h on x86-64. The step is in %rbx. It is only data here, and runs in another process. */
#ifdef __x86_64__
#include <cet.h>
#include <sys/syscall.h>

#include "client/trace/stub.h"

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

    .section .rodata

label stub_start
    mov STEP_STACK(%rbx), %rsp
    mov STEP_NUMBER(%rbx), %rax
    mov STEP_ARGUMENTS(%rbx), %rdi
    mov STEP_ARGUMENTS+8(%rbx), %rsi
    mov STEP_ARGUMENTS+16(%rbx), %rdx
    mov STEP_ARGUMENTS+24(%rbx), %rcx
    mov STEP_ARGUMENTS+32(%rbx), %r8
    mov STEP_ARGUMENTS+40(%rbx), %r9
    call *STEP_FUNCTION(%rbx)
    mov %rax, STEP_RESULT(%rbx)
    test %eax, %eax
    jz 1f
    add STEP_SKIP(%rbx), %rbx
1:  add $STEP_SIZE, %rbx
    jmp stub_start

label stub_system_call
    mov %rcx, %r10
    syscall
    ret

label stub_store_int
    mov %esi, (%rdi)
    ret

label stub_store_long
    mov %rsi, (%rdi)
    ret

label stub_add_if_positive
    mov (%rsi), %rax
    test %rax, %rax
    jle stub_do_nothing
    add %rax, (%rdi)
label stub_do_nothing
    ret

label stub_return
    mov %rdi, %rsp
    mov $SYS_rt_sigreturn, %eax
    syscall
label stub_end
#endif

    .section .note.GNU-stack, "", %progbits
