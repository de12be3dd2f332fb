/* What an aarch64 instruction does to the stack and the general registers.
 * Signal handler or sender. */
#include "agent/unwind/trace.h"

enum { INSTRUCTION_SIZE = 4, WORD = sizeof(uintptr_t) };

static unsigned field(uint32_t instruction, unsigned lowest, unsigned bits)
{
    return instruction >> lowest & ((1U << bits) - 1);
}

static int64_t signed_field(uint32_t instruction, unsigned lowest, unsigned bits)
{
    return (int64_t)((uint64_t)(instruction >> lowest) << (64 - bits)) >> (64 - bits);
}

/* As data, number 31 is the zero register and not the stack pointer. */
static unsigned data_register(uint32_t instruction, unsigned lowest)
{
    unsigned number = field(instruction, lowest, 5);
    return number == REGISTER_SP ? REGISTER_COUNT : number;
}

static void clobber(struct effect *effect, unsigned number)
{
    effect->clobbered |= number < REGISTER_COUNT ? 1U << number : 0;
}

static void read_transfer(uint32_t instruction, uintptr_t pc, struct effect *effect)
{
    int64_t distance = 0;
    if ((instruction & 0x7c000000) == 0x14000000) {
        effect->flow = instruction >> 31 ? EFFECT_CALL : EFFECT_JUMP;
        distance = signed_field(instruction, 0, 26);
    } else if ((instruction & 0x7c000000) == 0x34000000 || instruction >> 24 == 0x54) {
        bool tests_bit = field(instruction, 25, 6) == 0x1b;
        effect->flow = EFFECT_BRANCH;
        distance = signed_field(instruction, 5, tests_bit ? 14 : 19);
    } else if (instruction >> 25 == 0x6b) { /* br, blr and ret. PLT stubs use x16 and x17. */
        unsigned kind = field(instruction, 21, 2);
        bool leaves = kind == 2 || field(instruction, 6, 4) == 8;
        effect->flow = kind == 1 ? EFFECT_CALL : leaves ? EFFECT_RETURN : EFFECT_UNKNOWN_JUMP;
    } else if (instruction >> 24 == 0xd4) { /* svc, or brk and the like */
        effect->flow = field(instruction, 21, 3) ? EFFECT_TRAP : EFFECT_NEXT;
        clobber(effect, 0);
    } else if (field(instruction, 21, 1)) { /* mrs */
        clobber(effect, data_register(instruction, 0));
    }
    effect->target = pc + (uintptr_t)distance * INSTRUCTION_SIZE;
}

/* One register, or a pair, at a constant offset. */
struct access {
    unsigned count;
    bool loads;
    bool whole_words;
    int64_t offset;
    enum { KEEPS_BASE, MOVES_BASE_AFTER, MOVES_BASE_BEFORE } indexing;
};

static void add_access(uint32_t instruction, const struct access *access, struct effect *effect)
{
    unsigned base = field(instruction, 5, 5);
    bool is_vector = field(instruction, 26, 1);
    int64_t offset = access->indexing == MOVES_BASE_AFTER ? 0 : access->offset;
    for (unsigned i = 0; !is_vector && i < access->count; i++, offset += WORD) {
        unsigned number = data_register(instruction, i ? 10 : 0);
        bool loses_base = access->loads && number == base && access->count > 1;
        if (access->whole_words && !loses_base)
            effect_move(effect, access->loads ? MOVE_LOAD : MOVE_STORE, number, base, offset);
        else if (access->loads)
            clobber(effect, number);
    }
    if (access->indexing != KEEPS_BASE)
        effect_move(effect, MOVE_ADD, base, base, access->offset);
}

static void read_access(uint32_t instruction, struct effect *effect)
{
    unsigned size = instruction >> 30, kind = field(instruction, 22, 2), mode;
    bool is_vector = field(instruction, 26, 1);
    struct access access = {1, kind != 0, size == 3 && kind < 2, 0, KEEPS_BASE};
    if ((instruction & 0x38000000) == 0x28000000) { /* a pair */
        int64_t scale = 4 << (is_vector ? size : size / 2);
        access = (struct access){2, kind & 1, size == 2, signed_field(instruction, 15, 7) * scale,
                                 KEEPS_BASE};
        mode = field(instruction, 23, 2);
    } else if ((instruction & 0x3b000000) == 0x39000000) { /* an unsigned offset */
        access.offset = (int64_t)field(instruction, 10, 12) * WORD;
        mode = 0;
    } else if ((instruction & 0x3b200000) == 0x38000000) {
        access.offset = signed_field(instruction, 12, 9);
        mode = field(instruction, 10, 2);
    } else if ((instruction & 0xbe800000) == 0x0c800000) { /* vectors, moving the base */
        clobber(effect, field(instruction, 5, 5));
        return;
    } else {
        access.whole_words = false;
        access.loads |= field(instruction, 29, 1) == 0 || field(instruction, 11, 1) == 0;
        mode = 0;
    }
    access.indexing = mode == 1 ? MOVES_BASE_AFTER : mode == 3 ? MOVES_BASE_BEFORE : KEEPS_BASE;
    add_access(instruction, &access, effect);
}

static void read_arithmetic(uint32_t instruction, struct effect *effect)
{
    unsigned to = field(instruction, 0, 5), from = field(instruction, 5, 5);
    unsigned ones = field(instruction, 10, 6) + 1, rotation = field(instruction, 16, 6);
    if ((instruction & 0xbf800000) == 0x91000000) { /* add or sub, with a constant */
        int64_t amount = (int64_t)field(instruction, 10, 12) << (12 * field(instruction, 22, 1));
        effect_move(effect, MOVE_ADD, to, from, field(instruction, 30, 1) ? -amount : amount);
    } else if ((instruction & 0xffc00000) == 0x92400000 && ones == rotation && ones > 32) {
        effect_move(effect, MOVE_AND, to, data_register(instruction, 5),
                    -((int64_t)1 << (64 - ones)));         /* aligns downwards */
    } else if ((instruction & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
        effect_move(effect, MOVE_ADD, data_register(instruction, 0), data_register(instruction, 16),
                    0);
    } else if ((instruction & 0x3fe00000) == 0x0b200000) { /* add or sub, which may be to sp */
        clobber(effect, to);
    } else if ((instruction & 0x1fe00000) != 0x1a400000) { /* ccmp writes only flags */
        clobber(effect, data_register(instruction, 0));
    }
}

/* umov, fmov and their like. */
static bool moves_from_vector(uint32_t instruction)
{
    bool converts = (instruction & 0x5f20fc00) == 0x1e200000;
    unsigned kind = field(instruction, 16, 3);
    return (instruction & 0xbfe0ec00) == 0x0e002c00 || (converts && kind != 7 && kind / 2 != 1);
}

bool machine_read_effect(struct memory *code, uintptr_t pc, struct effect *effect)
{
    uint32_t instruction = (uint32_t)memory_peek(code, pc, INSTRUCTION_SIZE);
    unsigned group = field(instruction, 25, 4);
    effect->next = pc + INSTRUCTION_SIZE;
    if ((group & 0xe) == 0xa)
        read_transfer(instruction, pc, effect);
    else if ((group & 5) == 4)
        read_access(instruction, effect);
    else if ((group & 0xe) == 8 || (group & 7) == 5)
        read_arithmetic(instruction, effect);
    else if (moves_from_vector(instruction))
        clobber(effect, data_register(instruction, 0));
    else if ((instruction & 0xffa0f81f) == 0x0420501f) /* addvl, to sp */
        clobber(effect, REGISTER_SP);
    return group != 0;
}
