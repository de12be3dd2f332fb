/* stub.h on aarch64. The step is in x19. It is only data here, and runs in another process. */
#ifdef __aarch64__
#include <sys/syscall.h>

#include "client/trace/stub.h"

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

/* The copy may lie in a page that enforces branch targets. */
.macro function name
label \name
    hint 34 /* bti c */
.endm

    .section .rodata
    .p2align 2

label stub_start
    ldr x9, [x19, #STEP_STACK]
    mov sp, x9
    ldp x9, x8, [x19, #STEP_FUNCTION]
    ldp x0, x1, [x19, #STEP_ARGUMENTS]
    ldp x2, x3, [x19, #(STEP_ARGUMENTS + 16)]
    ldp x4, x5, [x19, #(STEP_ARGUMENTS + 32)]
    blr x9
    str x0, [x19, #STEP_RESULT]
    cbz w0, 1f
    ldr x9, [x19, #STEP_SKIP]
    add x19, x19, x9
1:  add x19, x19, #STEP_SIZE
    b stub_start

function stub_system_call
    svc #0
    ret

function stub_store_int
    str w1, [x0]
    ret

function stub_store_long
    str x1, [x0]
    ret

function stub_add_if_positive
    ldr x1, [x1]
    bic x1, x1, x1, asr #63
    ldr x2, [x0]
    add x2, x2, x1
    str x2, [x0]
function stub_do_nothing
    ret

function stub_return
    mov sp, x0
    mov x8, #SYS_rt_sigreturn
    svc #0
label stub_end
#endif

    .section .note.GNU-stack, "", %progbits
