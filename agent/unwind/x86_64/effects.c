/* What an x86-64 instruction does to the stack and the general registers.
 * Signal handler or sender. */
#include "agent/base/sys.h"
#include "agent/unwind/trace.h"
#include "common/code/x86_64.h"

enum {
    WORD = sizeof(uintptr_t),
    RAX = 1 << 0,
    RDX = 1 << 1,
    RCX = 1 << 2,
    RBX = 1 << 3,
    RSI = 1 << 4,
    RDI = 1 << 5,
    R11 = 1 << 11,
};

/* The operands of ModRM that each opcode writes, if they are general registers:
 *   .  neither    r  its register    m  the other    x  both    R, M, X  the same, as bytes */
static const char one_byte_writes[] = "MmRr....MmRr...."  /* 00 */
                                      "MmRr....MmRr...."  /* 10 */
                                      "MmRr....MmRr...."  /* 20 */
                                      "MmRr............"  /* 30 */
                                      "................"  /* 40 */
                                      "................"  /* 50 */
                                      "...r.....r.r...."  /* 60 */
                                      "................"  /* 70 */
                                      "Mm.m..XxMmRrmr.m"  /* 80 */
                                      "................"  /* 90 */
                                      "................"  /* a0 */
                                      "................"  /* b0 */
                                      "Mm....Mm........"  /* c0 */
                                      "MmMm............"  /* d0 */
                                      "................"  /* e0 */
                                      "......Mm......Mm"; /* f0 */

static const char two_byte_writes[] = "................"  /* 00 */
                                      "................"  /* 10 */
                                      "............rr.."  /* 20 */
                                      "................"  /* 30 */
                                      "rrrrrrrrrrrrrrrr"  /* 40 */
                                      "r..............."  /* 50 */
                                      "................"  /* 60 */
                                      "..............m."  /* 70 */
                                      "................"  /* 80 */
                                      "MMMMMMMMMMMMMMMM"  /* 90 */
                                      "....mm.....mmm.r"  /* a0 */
                                      "Mm.m..rrr.mmrrrr"  /* b0 */
                                      "Xx...r.m........"  /* c0 */
                                      ".......r........"  /* d0 */
                                      "................"  /* e0 */
                                      "................"; /* f0 */

static unsigned dwarf_number(unsigned encoded)
{
    static const uint8_t low[] = {0, 2, 1, 3, REGISTER_SP, REGISTER_FP, 4, 5};
    return encoded < LENGTH_OF(low) ? low[encoded] : encoded;
}

/* Without REX, bytes 4 to 7 are the second bytes of registers 0 to 3. */
static uint32_t bit_of(const struct x86_instruction *d, unsigned encoded, bool is_byte)
{
    return 1U << dwarf_number(is_byte && !d->rex ? encoded & 3 : encoded);
}

static unsigned extension(const struct x86_instruction *d)
{
    return d->reg & 7;
}

static bool is_vector(const struct x86_instruction *d)
{
    return d->prefixes & X86_VECTOR;
}

static bool is_base_plus_offset(const struct x86_instruction *d)
{
    return d->base < X86_RIP && d->index == X86_NO_REGISTER && !(d->prefixes & X86_NARROW_ADDRESS);
}

static unsigned opcode_register(const struct x86_instruction *d)
{
    return (d->opcode & 7) | (d->rex & X86_REX_B ? 8 : 0);
}

static uint32_t written_operands(const struct x86_instruction *d, char writes)
{
    bool is_byte = writes == 'R' || writes == 'M' || writes == 'X';
    uint32_t own = bit_of(d, d->reg, is_byte);
    uint32_t other = d->has_memory ? 0 : bit_of(d, d->base, is_byte);
    if (writes == 'r' || writes == 'R')
        return own;
    return writes == 'm' || writes == 'M' ? other : writes == '.' ? 0 : own | other;
}

static uint32_t one_byte_clobbers(const struct x86_instruction *d)
{
    uint8_t opcode = d->opcode;
    if ((opcode & 0xf0) == 0xb0)
        return bit_of(d, opcode_register(d), opcode < 0xb8);
    if ((opcode & 0xf8) == 0x90) /* xchg, or nop */
        return opcode_register(d) ? RAX | bit_of(d, opcode_register(d), false) : 0;
    if (!d->has_modrm)
        return opcode >= 0xa4 && opcode <= 0xaf ? RAX | RCX | RSI | RDI : RAX | RDX;
    if ((opcode & 0xfc) == 0x80 && extension(d) == 7) /* cmp */
        return 0;
    if ((opcode & 0xfe) == 0xf6 && (extension(d) & 6) != 2) /* test, or mul and div */
        return extension(d) < 2 ? 0 : RAX | RDX;
    return written_operands(d, one_byte_writes[opcode]);
}

static uint32_t two_byte_clobbers(const struct x86_instruction *d)
{
    uint8_t opcode = d->opcode, row = opcode >> 4;
    if ((is_vector(d) && (row == 4 || row == 9)) || (opcode == 0x7e && (d->prefixes & X86_REP)))
        return 0;                /* masks, and a move between vectors */
    if ((opcode & 0xf8) == 0xc8) /* bswap */
        return bit_of(d, opcode_register(d), false);
    if (opcode == 0x01 || opcode == 0x05 || opcode == 0x31 || opcode == 0xa2) /* as cpuid */
        return RAX | RDX | RCX | R11 | (opcode == 0xa2 ? RBX : 0);
    return written_operands(d, two_byte_writes[opcode]);
}

static uint32_t clobbers(const struct x86_instruction *d)
{
    if (d->map == X86_MAP_ONE_BYTE)
        return one_byte_clobbers(d);
    if (d->map == X86_MAP_0F)
        return two_byte_clobbers(d);
    if (d->map == X86_MAP_0F3A && (d->opcode & 0xfc) == 0x14) /* pextr */
        return written_operands(d, 'm');
    if (d->opcode < 0xf0)
        return 0;
    bool is_blsr = is_vector(d) && d->opcode == 0xf3, is_mulx = is_vector(d) && d->opcode == 0xf6;
    return (is_blsr ? 0 : written_operands(d, 'r')) |
           (is_blsr || is_mulx ? bit_of(d, d->vector_register, false) : 0);
}

static void push(struct effect *effect, unsigned number)
{
    effect_move(effect, MOVE_STORE, number, REGISTER_SP, -(int)WORD);
    effect_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_SP, -(int)WORD);
}

static void pop(struct effect *effect, unsigned number)
{
    effect_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_SP, WORD);
    effect_move(effect, MOVE_LOAD, number, REGISTER_SP, -(int)WORD);
}

static bool read_stack_operation(const struct x86_instruction *d, struct effect *effect)
{
    uint8_t opcode = d->opcode;
    if ((opcode & 0xf8) == 0x50) {
        push(effect, dwarf_number(opcode_register(d)));
    } else if ((opcode & 0xf8) == 0x58) {
        pop(effect, dwarf_number(opcode_register(d)));
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xff && extension(d) == 6)) {
        push(effect, REGISTER_COUNT);
    } else if (opcode == 0x9d || opcode == 0x8f) {
        pop(effect, opcode == 0x8f && !d->has_memory ? dwarf_number(d->base) : REGISTER_COUNT);
    } else if (opcode == 0xc9) { /* leave */
        effect_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_FP, 0);
        pop(effect, REGISTER_FP);
    }
    return effect->move_count;
}

/* mov, lea, and add, sub or and with a constant, on whole registers. */
static bool read_move(const struct x86_instruction *d, struct effect *effect)
{
    unsigned own = dwarf_number(d->reg), other = dwarf_number(d->base);
    bool has_constant = (d->opcode == 0x81 || d->opcode == 0x83) && !d->has_memory;
    if (!(d->rex & X86_REX_W) || (d->has_memory && !is_base_plus_offset(d)))
        return false;
    if (d->opcode == 0x89 && d->has_memory)
        effect_move(effect, MOVE_STORE, own, other, d->displacement);
    else if (d->opcode == 0x89)
        effect_move(effect, MOVE_ADD, other, own, 0);
    else if (d->opcode == 0x8b && d->has_memory)
        effect_move(effect, MOVE_LOAD, own, other, d->displacement);
    else if (d->opcode == 0x8b || d->opcode == 0x8d)
        effect_move(effect, MOVE_ADD, own, other, d->displacement);
    else if (has_constant && (extension(d) == 0 || extension(d) == 5))
        effect_move(effect, MOVE_ADD, other, other,
                    extension(d) ? -(int64_t)d->immediate : d->immediate);
    else if (has_constant && extension(d) == 4)
        effect_move(effect, MOVE_AND, other, other, d->immediate);
    return effect->move_count;
}

static enum effect_flow flow_of(const struct x86_instruction *d)
{
    if (d->map == X86_MAP_0F && !is_vector(d) && (d->opcode & 0xf0) == 0x80)
        return EFFECT_BRANCH;
    if (d->map != X86_MAP_ONE_BYTE)
        return d->map == X86_MAP_0F && d->opcode == 0x0b ? EFFECT_TRAP : EFFECT_NEXT;
    switch (d->opcode) {
    case 0xc3:
        return EFFECT_RETURN;
    case 0xe8:
        return EFFECT_CALL;
    case 0xe9:
    case 0xeb:
        return EFFECT_JUMP;
    case 0xc2: /* ret with a count, enter, int3 and hlt */
    case 0xc8:
    case 0xcc:
    case 0xf4:
        return EFFECT_TRAP;
    case 0xff:
        if (extension(d) == 4)
            return d->base == X86_RIP ? EFFECT_RETURN : EFFECT_UNKNOWN_JUMP;
        return extension(d) == 2 ? EFFECT_CALL : EFFECT_NEXT;
    default:
        return (d->opcode & 0xf0) == 0x70 || (d->opcode & 0xfc) == 0xe0 ? EFFECT_BRANCH
                                                                        : EFFECT_NEXT;
    }
}

bool machine_read_effect(struct memory *code, uintptr_t pc, struct effect *effect)
{
    uint64_t words[2] = {0, 0};
    struct x86_instruction d;
    size_t size = 0;
    while (size < sizeof words && memory_read(code, pc + size, WORD, &words[size / WORD]))
        size += WORD;
    if (!x86_decode(&d, (const uint8_t *)words, size))
        return false;
    effect->next = pc + d.size;
    effect->target = effect->next + (uintptr_t)d.immediate;
    effect->flow = flow_of(&d);
    if (effect->flow == EFFECT_NEXT &&
        !(d.map == X86_MAP_ONE_BYTE && (read_stack_operation(&d, effect) || read_move(&d, effect))))
        effect->clobbered = clobbers(&d);
    return true;
}
