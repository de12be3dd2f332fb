/* The aarch64 registers that unwinding follows, by DWARF number. Safe everywhere. */
#ifndef AGENT_ARCH_REGISTERS_H
#define AGENT_ARCH_REGISTERS_H

#include <stdint.h>

enum {
    REGISTER_ARGUMENT = 0, /* a function's first */
    REGISTER_FP = 29,
    REGISTER_RETURN = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT = 32,

    /* Those that a callee keeps or saves: x19 to x30. */
    KEPT_REGISTERS = 0xfff << 19,
    KEPT_REGISTER_COUNT = 12,

    /* Whether the caller's stack pointer is just above the frame record. */
    FRAME_RECORD_IS_ON_TOP = 0,
    CALL_PUSHES_RETURN = 0,
};

/* Takes off a pointer authentication code. XPACLRI is a NOP on CPUs that have none. */
static inline uintptr_t strip_return_address(uintptr_t address)
{
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint 7" : "+r"(x30));
    return x30;
}

#endif
