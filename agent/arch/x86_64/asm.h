/* Macros for the x86-64 assembly files. */
#ifndef AGENT_ARCH_ASM_H
#define AGENT_ARCH_ASM_H

/* Marks the object as fit for control-flow enforcement, when the build asks for that. */
#include <cet.h>

/* clang-format off */
#define EXPORTED(name) .globl name; .type name, @function; name: .cfi_startproc; _CET_ENDBR
#define INTERNAL(name) .hidden name; EXPORTED(name)
#define END(name) .cfi_endproc; .size name, . - name
/* clang-format on */

#endif
