/* Macros for the aarch64 assembly files. */
#ifndef AGENT_ARCH_ASM_H
#define AGENT_ARCH_ASM_H

/* clang-format off */
/* Hints, so they do nothing on a CPU without branch protection. */
#define BTI_C hint 34
#define XPACLRI hint 7

#define EXPORTED(name) .globl name; .type name, %function; name: .cfi_startproc; BTI_C
#define INTERNAL(name) .hidden name; EXPORTED(name)
#define END(name) .cfi_endproc; .size name, . - name
/* clang-format on */

#endif
