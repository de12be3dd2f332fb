/* Finds the length, operands and flow of an x86-64 instruction. Safe everywhere. */
#include "common/code/x86_64.h"

/* What follows each opcode:
 *   .  nothing       m  ModRM                  b  a byte         B  ModRM and a byte
 *   w  two bytes     z  two or four bytes      Z  ModRM and z    v  z, or eight bytes with REX.W
 *   e  three bytes   a  an address             t  ModRM, and an immediate if it is TEST
 *   r  a jump's four bytes                     p  (a prefix)     x  (invalid, or an escape)
 *   c  ModRM that always names registers       q  ModRM, and two bytes in AMD's forms */
static const char one_byte_operands[] = "mmmmbzxxmmmmbzxx"  /* 00 */
                                        "mmmmbzxxmmmmbzxx"  /* 10 */
                                        "mmmmbzpxmmmmbzpx"  /* 20 */
                                        "mmmmbzpxmmmmbzpx"  /* 30 */
                                        "pppppppppppppppp"  /* 40 */
                                        "................"  /* 50 */
                                        "xxxmppppzZbB...."  /* 60 */
                                        "bbbbbbbbbbbbbbbb"  /* 70 */
                                        "BZxBmmmmmmmmmmmm"  /* 80 */
                                        "..........x....."  /* 90 */
                                        "aaaa....bz......"  /* a0 */
                                        "bbbbbbbbvvvvvvvv"  /* b0 */
                                        "BBw.xxBZe.w..bx."  /* c0 */
                                        "mmmmxxx.mmmmmmmm"  /* d0 */
                                        "bbbbbbbbrrxb...."  /* e0 */
                                        "p.pp..tt......mm"; /* f0 */

static const char two_byte_operands[] = "mmmmx.....x.xm.B"  /* 00 */
                                        "mmmmmmmmmmmmmmmm"  /* 10 */
                                        "ccccxxxxmmmmmmmm"  /* 20 */
                                        "......x.xxxxxxxx"  /* 30 */
                                        "mmmmmmmmmmmmmmmm"  /* 40 */
                                        "mmmmmmmmmmmmmmmm"  /* 50 */
                                        "mmmmmmmmmmmmmmmm"  /* 60 */
                                        "BBBBmmm.qmmmmmmm"  /* 70 */
                                        "rrrrrrrrrrrrrrrr"  /* 80 */
                                        "mmmmmmmmmmmmmmmm"  /* 90 */
                                        "...mBmcc...mBmmm"  /* a0 */
                                        "mmmmmmmmmmBmmmmm"  /* b0 */
                                        "mmBmBBBm........"  /* c0 */
                                        "mmmmmmmmmmmmmmmm"  /* d0 */
                                        "mmmmmmmmmmmmmmmm"  /* e0 */
                                        "mmmmmmmmmmmmmmmm"; /* f0 */

/* How each one-byte opcode passes control on, as an enum x86_flow; ? if other bytes decide. */
static const char one_byte_flows[] = "0000000000000000"  /* 00 */
                                     "0000000000000000"  /* 10 */
                                     "0000000000000000"  /* 20 */
                                     "0000000000000000"  /* 30 */
                                     "0000000000000000"  /* 40 */
                                     "0000000000000000"  /* 50 */
                                     "0000000000000000"  /* 60 */
                                     "4444444444444444"  /* 70 */
                                     "0000000000000000"  /* 80 */
                                     "?000000000000000"  /* 90 */
                                     "0000000000000000"  /* a0 */
                                     "0000000000000000"  /* b0 */
                                     "0055000?00006000"  /* c0 */
                                     "0000000000000000"  /* d0 */
                                     "4444000023030000"  /* e0 */
                                     "000060000000000?"; /* f0 */

_Static_assert(X86_CALL == 2 && X86_JUMP == 3 && X86_BRANCH == 4 && X86_RETURN == 5 &&
                   X86_TRAP == 6,
               "the table has these numbers");

/* Whole programs are decoded, and a mispredicted branch costs more than all else here. So each
 * letter's meaning is looked up. The sizes of the immediate are for a usual operand, a narrow one
 * and a wide one. */
static const struct form {
    bool has_modrm;
    bool is_irregular;
    uint8_t immediate_sizes[3];
} forms['z' + 1] = {
    ['m'] = {true, false, {0, 0, 0}},  ['b'] = {false, false, {1, 1, 1}},
    ['B'] = {true, false, {1, 1, 1}},  ['w'] = {false, false, {2, 2, 2}},
    ['z'] = {false, false, {4, 2, 4}}, ['Z'] = {true, false, {4, 2, 4}},
    ['v'] = {false, false, {4, 2, 8}}, ['e'] = {false, false, {3, 3, 3}},
    ['r'] = {false, false, {4, 2, 4}}, ['a'] = {false, true, {8, 8, 8}},
    ['t'] = {true, true, {4, 2, 4}},   ['c'] = {false, true, {0, 0, 0}},
    ['q'] = {true, true, {0, 0, 0}},
};

enum { MAP_HALF_FLOAT = 5, MAP_HALF_FLOAT_2 = 6, MAP_XOP_BYTE = 8, MAP_XOP = 9, MAP_XOP_WORD = 10 };
enum { MAP_UNKNOWN = 31 };

/* Nothing past this is read, however many prefixes there are. */
enum { MOST_BYTES_READ = 32 };

typedef int32_t __attribute__((may_alias, aligned(1))) any_int32;

/* A number of one or four bytes. Any other size gives 0. */
static int32_t signed_at(const uint8_t *bytes, size_t size)
{
    int32_t word = *(const any_int32 *)bytes, byte = (bytes[0] ^ 0x80) - 0x80;
    return (word & -(size == sizeof word)) | (byte & -(size == 1));
}

static uint8_t prefix_bit(uint8_t byte)
{
    switch (byte) {
    case 0x64:
    case 0x65:
        return X86_THREAD_SEGMENT;
    case 0x66:
        return X86_NARROW_OPERAND;
    case 0x67:
        return X86_NARROW_ADDRESS;
    case 0xf2:
        return X86_REPNE;
    case 0xf3:
        return X86_REP;
    default:
        return 0;
    }
}

/* Short VEX is C5, long VEX C4, EVEX 62 and XOP 8F. Their register bits are inverted. */
static const uint8_t *read_vector_prefix(struct x86_instruction *out, const uint8_t *in)
{
    static const uint8_t implied[] = {0, X86_NARROW_OPERAND, X86_REP, X86_REPNE};
    bool is_short = in[0] == 0xc5, is_evex = in[0] == 0x62;
    unsigned last = in[is_short ? 1 : 2], map = in[1] & (is_evex ? 7 : 31);
    bool is_known = in[0] == 0x8f || (map && map <= (is_evex ? MAP_HALF_FLOAT_2 : X86_MAP_0F3A));
    out->map = is_short ? X86_MAP_0F : is_known ? (uint8_t)map : MAP_UNKNOWN;
    out->rex = ~(unsigned)in[1] >> 5 & (is_short ? X86_REX_R : X86_REX_R | X86_REX_X | X86_REX_B);
    out->vector_register = ~last >> 3 & 15;
    out->prefixes |= X86_VECTOR | implied[last & 3];
    return in + (is_short ? 2 : is_evex ? 4 : 3);
}

static const uint8_t *read_prefixes(struct x86_instruction *out, const uint8_t *in)
{
    for (const uint8_t *end = in + X86_LONGEST_INSTRUCTION; in < end; in++) {
        bool has_rex = (in[0] & 0xf0) == 0x40;
        out->rex = in[0] & -has_rex;
        if (one_byte_operands[in[has_rex]] != 'p')
            return in + has_rex;
        out->prefixes |= prefix_bit(in[0]);
    }
    return in;
}

/* Returns the address of the opcode's last byte. */
static const uint8_t *read_escape(struct x86_instruction *out, const uint8_t *in)
{
    if (in[0] == 0x0f) {
        out->map = in[1] == 0x38 ? X86_MAP_0F38 : in[1] == 0x3a ? X86_MAP_0F3A : X86_MAP_0F;
        return in + (out->map == X86_MAP_0F ? 1 : 2);
    }
    bool is_vector = in[0] == 0xc4 || in[0] == 0xc5 || in[0] == 0x62 ||
                     (in[0] == 0x8f && (in[1] & 31) >= MAP_XOP_BYTE);
    return is_vector ? read_vector_prefix(out, in) : in;
}

static char operands_of(const struct x86_instruction *instruction)
{
    char operands = two_byte_operands[instruction->opcode];
    switch (instruction->map) {
    case X86_MAP_ONE_BYTE:
        return one_byte_operands[instruction->opcode];
    case X86_MAP_0F:
        if (!(instruction->prefixes & X86_VECTOR) || operands == 'B' || instruction->opcode == 0x77)
            return operands;
        return operands == 'm' || operands == 'q' ? 'm' : 'x';
    case X86_MAP_0F38:
    case MAP_HALF_FLOAT:
    case MAP_HALF_FLOAT_2:
    case MAP_XOP:
        return 'm';
    case X86_MAP_0F3A:
    case MAP_XOP_BYTE:
        return 'B';
    case MAP_XOP_WORD:
        return 'Z';
    default:
        return 'x';
    }
}

static uint8_t extended(const struct x86_instruction *instruction, unsigned field, unsigned rex_bit)
{
    return (uint8_t)((field & 7) | ((instruction->rex & rex_bit) != 0) << 3);
}

/* Returns the length of ModRM and all that belongs to it. */
static size_t read_modrm(struct x86_instruction *out, const uint8_t *in, size_t at)
{
    unsigned modrm = in[0], mode = modrm >> 6;
    bool has_sib = (mode != 3) & ((modrm & 7) == X86_RSP);
    uint8_t base = extended(out, in[has_sib], X86_REX_B);
    uint8_t index = extended(out, in[1] >> 3, X86_REX_X);
    bool has_no_base = (mode == 0) & ((base & 7) == X86_RBP);
    size_t displacement_size = (mode == 1) | ((mode == 2) | has_no_base) << 2;
    out->has_modrm = true;
    out->has_memory = mode != 3;
    out->reg = extended(out, modrm >> 3, X86_REX_R);
    out->base = has_no_base ? X86_RIP + has_sib : base;
    out->index = (has_sib & (index != X86_RSP)) ? index : X86_NO_REGISTER;
    out->displacement_at = (uint8_t)(at + 1 + has_sib);
    out->displacement = signed_at(in + 1 + has_sib, displacement_size);
    return 1 + has_sib + displacement_size;
}

/* The length of what follows ModRM, or the opcode if there is none. */
static uint8_t irregular_size(const struct x86_instruction *instruction, char operands,
                              uint8_t usual)
{
    if (operands == 'a')
        return instruction->prefixes & X86_NARROW_ADDRESS ? 4 : usual;
    if (operands == 't')
        return (instruction->reg & 7) > 1 ? 0 : instruction->opcode & 1 ? usual : 1;
    if (operands == 'q')
        return instruction->prefixes & (X86_NARROW_OPERAND | X86_REPNE) ? 2 : 0;
    return 1;
}

static enum x86_flow flow_of(const struct x86_instruction *instruction)
{
    uint8_t opcode = instruction->opcode, extension = instruction->reg & 7;
    if (instruction->map == X86_MAP_ONE_BYTE) {
        if (one_byte_flows[opcode] != '?')
            return (enum x86_flow)(one_byte_flows[opcode] - '0');
        if (opcode == 0xff)
            return extension == 2 ? X86_CALL : extension == 4 ? X86_JUMP : X86_NEXT;
        if (opcode == 0xc7) /* xbegin */
            return extension == 7 ? X86_BRANCH : X86_NEXT;
        return instruction->rex || (instruction->prefixes & X86_REP) ? X86_NEXT : X86_NOP;
    }
    if (instruction->map != X86_MAP_0F || (instruction->prefixes & X86_VECTOR))
        return X86_NEXT;
    if ((opcode & 0xf0) == 0x80)
        return X86_BRANCH;
    return opcode == 0x1f ? X86_NOP : opcode == 0x0b || opcode == 0xb9 ? X86_TRAP : X86_NEXT;
}

static bool decode(struct x86_instruction *out, const uint8_t *bytes)
{
    *out = (struct x86_instruction){.base = X86_NO_REGISTER, .index = X86_NO_REGISTER};
    const uint8_t *in = read_prefixes(out, bytes);
    char operands = one_byte_operands[out->opcode = *in];
    if (operands == 'x' || *in == 0x8f) {
        in = read_escape(out, in);
        out->opcode = *in;
        operands = operands_of(out);
    }
    in++;
    const struct form *form = &forms[(uint8_t)operands];
    if (form->has_modrm)
        in += read_modrm(out, in, (size_t)(in - bytes));
    bool is_wide = out->rex & X86_REX_W, is_narrow = out->prefixes & X86_NARROW_OPERAND;
    out->immediate_size = form->immediate_sizes[is_wide ? 2 : is_narrow];
    if (form->is_irregular)
        out->immediate_size = irregular_size(out, operands, out->immediate_size);
    out->immediate = signed_at(in, out->immediate_size);
    out->size = (uint8_t)(in - bytes + out->immediate_size);
    out->flow = flow_of(out);
    out->is_direct =
        (out->flow >= X86_CALL) & (out->flow <= X86_BRANCH) & (out->immediate_size != 0);

    /* Intel and AMD disagree on how long a jump with a 16-bit operand is. */
    return (operands != 'x') & (out->size <= X86_LONGEST_INSTRUCTION) &
           !(out->is_direct & (out->immediate_size == 2));
}

bool x86_decode(struct x86_instruction *instruction, const uint8_t *bytes, size_t size)
{
    uint8_t padded[MOST_BYTES_READ];
    if (size < sizeof padded) {
        for (size_t i = 0; i < sizeof padded; i++)
            padded[i] = i < size ? bytes[i] : 0;
        bytes = padded;
    }
    return decode(instruction, bytes) && instruction->size <= size;
}
