/* Decodes as much of an instruction as it takes to follow the flow of control. */
#ifndef LIB_SYMBOLS_CODE_INSTRUCTION_H
#define LIB_SYMBOLS_CODE_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
    FLOW_NEXT,
    FLOW_PADDING, /* a NOP */
    FLOW_CALL,
    FLOW_JUMP,
    FLOW_BRANCH, /* to the target, or on to the next */
    FLOW_STOP,   /* a return or a trap */
};

struct instruction {
    enum flow flow;
    uint32_t size;
    uint64_t target; /* of a direct transfer, else 0 */
    uint64_t slot;   /* the fixed place that an indirect one takes its target from, else 0 */
};

/* Some code at its address, for an ELF machine. */
struct code {
    unsigned machine;
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

/* False for an instruction that is invalid or cut short, and for any CPU but x86-64 and aarch64. */
bool instruction_decode(struct instruction *instruction, const struct code *code, size_t offset);

/* The slot that the aarch64 instructions "adrp x16; ldr x17" load from, or 0. */
uint64_t aarch64_stub_slot(const struct code *code, size_t offset);

/* For instruction_decode. Each fills a zeroed instruction. */
bool x86_64_decode(struct instruction *instruction, const struct code *code, size_t offset);
bool aarch64_decode(struct instruction *instruction, const struct code *code, size_t offset);

#endif
