/* The x86-64 registers that unwinding follows, by DWARF number. Safe everywhere. */
#ifndef COMMON_UNWIND_REGISTERS_X86_64_H
#define COMMON_UNWIND_REGISTERS_X86_64_H

#include <stdint.h>

enum {
    REGISTER_ARGUMENT = 5, /* a function's first */
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_RETURN = 16,
    REGISTER_PC = 16, /* in expressions, as those of PLT stubs */
    REGISTER_COUNT = 17,

    /* Those that a callee keeps or saves: rbx, rbp, r12 to r15, and the return address. */
    KEPT_REGISTERS = 1 << 3 | 1 << 6 | 0x1f << 12,
    KEPT_REGISTER_COUNT = 7,

    /* Whether the caller's stack pointer is just above the frame record. */
    FRAME_RECORD_IS_ON_TOP = 1,
    CALL_PUSHES_RETURN = 1,
};

static inline uintptr_t strip_return_address(uintptr_t address)
{
    return address;
}

/* Stores the stack pointer and the kept registers by their numbers, and returns the pc. */
__attribute__((always_inline)) static inline uintptr_t capture_registers(uint64_t *values)
{
    uintptr_t pc;
    __asm__ volatile("mov %%rbx, 3*8(%1); mov %%rbp, 6*8(%1); mov %%rsp, 7*8(%1);"
                     "mov %%r12, 12*8(%1); mov %%r13, 13*8(%1); mov %%r14, 14*8(%1);"
                     "mov %%r15, 15*8(%1); 1: lea 1b(%%rip), %0"
                     : "=a"(pc)
                     : "D"(values)
                     : "memory");
    return pc;
}

#endif
