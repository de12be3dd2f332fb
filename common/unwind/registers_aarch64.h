/* The aarch64 registers that unwinding follows, by DWARF number. Safe everywhere. */
#ifndef COMMON_UNWIND_REGISTERS_AARCH64_H
#define COMMON_UNWIND_REGISTERS_AARCH64_H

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

/* Stores the stack pointer and the kept registers by their numbers, and returns the pc. */
__attribute__((always_inline)) static inline uintptr_t capture_registers(uint64_t *values)
{
    register uintptr_t pc __asm__("x9");
    __asm__ volatile("stp x19, x20, [%1, #19*8]; stp x21, x22, [%1, #21*8];"
                     "stp x23, x24, [%1, #23*8]; stp x25, x26, [%1, #25*8];"
                     "stp x27, x28, [%1, #27*8]; stp x29, x30, [%1, #29*8];"
                     "mov %0, sp; str %0, [%1, #31*8]; adr %0, ."
                     : "=&r"(pc)
                     : "r"(values)
                     : "memory");
    return pc;
}

#endif
