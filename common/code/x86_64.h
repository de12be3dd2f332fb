/* Decodes an x86-64 instruction as far as following and moving code needs. Safe everywhere. */
#ifndef COMMON_CODE_X86_64_H
#define COMMON_CODE_X86_64_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { X86_LONGEST_INSTRUCTION = 15, X86_BREAKPOINT = 0xcc, X86_LONG_JUMP = 0xe9 };

enum x86_flow {
    X86_NEXT,
    X86_NOP,
    X86_CALL,
    X86_JUMP,
    X86_BRANCH, /* to the target, or on to the next */
    X86_RETURN,
    X86_TRAP,
};

enum x86_map { X86_MAP_ONE_BYTE, X86_MAP_0F, X86_MAP_0F38, X86_MAP_0F3A };

enum x86_prefix {
    X86_NARROW_OPERAND = 1 << 0,
    X86_NARROW_ADDRESS = 1 << 1,
    X86_REP = 1 << 2,
    X86_REPNE = 1 << 3,
    X86_THREAD_SEGMENT = 1 << 4, /* fs or gs */
    X86_VECTOR = 1 << 5,         /* VEX, EVEX or XOP, which stand for some of the others too */
};

/* As instructions number them. */
enum x86_register { X86_RBX = 3, X86_RSP = 4, X86_RBP = 5, X86_RIP = 16, X86_NO_REGISTER = 17 };

enum { X86_REX_B = 1, X86_REX_X = 2, X86_REX_R = 4, X86_REX_W = 8 };

struct x86_instruction {
    uint8_t size;
    uint8_t flow;
    bool is_direct; /* a transfer to `immediate` bytes past its own end */
    uint8_t prefixes;
    uint8_t rex; /* from a vector prefix, without W */
    uint8_t vector_register;
    uint8_t map;
    uint8_t opcode;

    bool has_modrm;
    bool has_memory; /* `base` and `index` form an address; else `base` is the operand itself */
    uint8_t reg;     /* ModRM's middle field, which may extend the opcode */
    uint8_t base;
    uint8_t index;
    uint8_t displacement_at;
    int32_t displacement;

    uint8_t immediate_size;
    int32_t immediate; /* when it has one or four bytes */
};

/* False for an instruction that is cut short or not known. */
bool x86_decode(struct x86_instruction *instruction, const uint8_t *bytes, size_t size);

enum x86_flag_use { X86_KEEPS_FLAGS, X86_SETS_FLAGS, X86_READS_FLAGS };

/* Of the arithmetic flags. An instruction that both reads and sets them reads them. */
enum x86_flag_use x86_flag_use(const struct x86_instruction *instruction);

/* Where the bytes at `from`, as a little-endian number, lead if they are a five-byte jump; or 0. */
static inline uint64_t x86_long_jump_target(uint64_t from, uint64_t bytes)
{
    return (uint8_t)bytes == X86_LONG_JUMP ? from + 5 + (uint64_t)(int32_t)(bytes >> 8) : 0;
}

static inline bool x86_is_plain(const struct x86_instruction *instruction, uint8_t opcode)
{
    return instruction->map == X86_MAP_ONE_BYTE && instruction->opcode == opcode;
}

static inline bool x86_is_endbr(const struct x86_instruction *instruction)
{
    return instruction->map == X86_MAP_0F && instruction->opcode == 0x1e &&
           instruction->prefixes == X86_REP && !instruction->has_memory && instruction->reg == 7;
}

static inline bool x86_falls_through(const struct x86_instruction *instruction)
{
    return instruction->flow != X86_JUMP && instruction->flow != X86_RETURN &&
           instruction->flow != X86_TRAP;
}

#endif
