/* Splits an x86-64 instruction into its fields. It calls nothing, so a signal handler may use it.
 */
#ifndef COMMON_X86_ENCODING_H
#define COMMON_X86_ENCODING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { X86_LONGEST_INSTRUCTION = 15, X86_REX_B = 1, X86_REX_X = 2, X86_REX_R = 4, X86_REX_W = 8 };
enum x86_opcode_map { X86_MAP_ONE_BYTE, X86_MAP_0F, X86_MAP_0F38, X86_MAP_0F3A };

/* What follows each opcode:
 *   .  nothing       m  ModRM                  b  a byte         B  ModRM and a byte
 *   w  two bytes     z  two or four bytes      Z  ModRM and z    v  z, or eight bytes with REX.W
 *   e  three bytes   a  an address             t  ModRM, and an immediate if it is TEST
 *   r  a jump's four bytes                     p  (a prefix)     x  (invalid, or an escape) */
static const char x86_one_byte_operands[] = "mmmmbzxxmmmmbzxx"  /* 00 */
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

static const char x86_two_byte_operands[] = "mmmmx.....x.xm.B"  /* 00 */
                                            "mmmmmmmmmmmmmmmm"  /* 10 */
                                            "mmmmxxxxmmmmmmmm"  /* 20 */
                                            "......x.xxxxxxxx"  /* 30 */
                                            "mmmmmmmmmmmmmmmm"  /* 40 */
                                            "mmmmmmmmmmmmmmmm"  /* 50 */
                                            "mmmmmmmmmmmmmmmm"  /* 60 */
                                            "BBBBmmm.mmmmmmmm"  /* 70 */
                                            "rrrrrrrrrrrrrrrr"  /* 80 */
                                            "mmmmmmmmmmmmmmmm"  /* 90 */
                                            "...mBmxx...mBmmm"  /* a0 */
                                            "mmmmmmmmmmBmmmmm"  /* b0 */
                                            "mmBmBBBm........"  /* c0 */
                                            "mmmmmmmmmmmmmmmm"  /* d0 */
                                            "mmmmmmmmmmmmmmmm"  /* e0 */
                                            "mmmmmmmmmmmmmmmm"; /* f0 */

/* Registers go by their numbers in the encoding. */
struct x86_encoding {
    const uint8_t *bytes;
    size_t available;
    size_t size;
    bool narrow_operand;
    bool narrow_address;
    bool repeats; /* prefix F3, or its place in VEX */
    bool is_vex;  /* or EVEX */
    uint8_t vex_register;
    uint8_t rex; /* from VEX, only its R and B */
    unsigned map;
    uint8_t opcode;
    bool has_modrm;
    unsigned extension; /* ModRM's middle field */
    bool in_memory;     /* ModRM's other operand, which is else register `base` */
    bool based;         /* its address is `base` plus the displacement, and nothing more */
    unsigned base;
    bool rip_relative;
    int64_t displacement;
    int64_t immediate; /* when it has one or four bytes */
};

static inline uint8_t x86_next_byte(struct x86_encoding *d)
{
    return d->size++ < d->available ? d->bytes[d->size - 1] : 0;
}

static inline int64_t x86_next_signed(struct x86_encoding *d, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)x86_next_byte(d) << (8 * i);
    if (size == 1)
        return value < 0x80 ? (int64_t)value : (int64_t)value - 0x100;
    return size == 4 ? (int32_t)value : 0;
}

/* Short VEX is C5, long VEX C4, and EVEX 62. Their register bits are inverted. */
static inline void x86_read_vex(struct x86_encoding *d, uint8_t escape)
{
    bool is_short = escape == 0xc5;
    unsigned first = x86_next_byte(d), second = is_short ? first : x86_next_byte(d);
    d->size += escape == 0x62;
    d->is_vex = true;
    d->map = is_short ? X86_MAP_0F : first & 7;
    d->rex = ~first >> 5 & (is_short ? X86_REX_R : X86_REX_R | X86_REX_B);
    d->vex_register = ~second >> 3 & 15;
    d->repeats = (second & 3) == 2;
}

static inline void x86_read_opcode(struct x86_encoding *d)
{
    uint8_t byte;
    while (x86_one_byte_operands[byte = x86_next_byte(d)] == 'p') {
        d->rex = (byte & 0xf0) == 0x40 ? byte : 0;
        d->narrow_operand |= byte == 0x66;
        d->narrow_address |= byte == 0x67;
        d->repeats |= byte == 0xf3;
    }
    if (byte == 0xc5 || byte == 0xc4 || byte == 0x62) {
        x86_read_vex(d, byte);
        byte = x86_next_byte(d);
    } else if (byte == 0x0f) {
        byte = x86_next_byte(d);
        d->map = byte == 0x38 ? X86_MAP_0F38 : byte == 0x3a ? X86_MAP_0F3A : X86_MAP_0F;
        if (d->map != X86_MAP_0F)
            byte = x86_next_byte(d);
    }
    d->opcode = byte;
}

static inline void x86_read_modrm(struct x86_encoding *d)
{
    uint8_t modrm = x86_next_byte(d);
    unsigned mode = modrm >> 6, base = modrm & 7;
    bool indexed = false;
    d->extension = (modrm >> 3) & 7;
    d->in_memory = mode != 3;
    d->rip_relative = mode == 0 && base == 5;
    if (d->in_memory && base == 4) {
        uint8_t scaled = x86_next_byte(d);
        base = scaled & 7;
        indexed = (scaled >> 3 & 7) != 4 || d->rex & X86_REX_X;
    }
    bool baseless = mode == 0 && base == 5;
    d->base = base | (d->rex & X86_REX_B ? 8 : 0);
    d->based = d->in_memory && !indexed && !baseless && !d->narrow_address;
    if (d->in_memory && (mode != 0 || baseless))
        d->displacement = x86_next_signed(d, mode == 1 ? 1 : 4);
}

static inline size_t x86_immediate_size(const struct x86_encoding *d, char operands)
{
    size_t word = d->narrow_operand && !(d->rex & X86_REX_W) ? 2 : 4;
    switch (operands) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'r':
        return 4;
    case 'z':
    case 'Z':
        return word;
    case 'v':
        return d->rex & X86_REX_W ? 8 : word;
    case 'a':
        return d->narrow_address ? 4 : 8;
    case 't':
        return d->extension > 1 ? 0 : d->opcode & 1 ? word : 1;
    default:
        return 0;
    }
}

static inline char x86_operands_of(const struct x86_encoding *d)
{
    if (d->map == X86_MAP_ONE_BYTE)
        return x86_one_byte_operands[d->opcode];
    if (d->map == X86_MAP_0F)
        return x86_two_byte_operands[d->opcode];
    return d->map == X86_MAP_0F3A ? 'B' : 'm';
}

/* `d` starts zeroed, but for `bytes` and `available`. False if those hold no valid instruction. */
static inline bool x86_parse(struct x86_encoding *d)
{
    x86_read_opcode(d);
    char operands = x86_operands_of(d);
    d->has_modrm = operands == 'm' || operands == 'B' || operands == 'Z' || operands == 't';
    if (d->has_modrm)
        x86_read_modrm(d);
    d->immediate = x86_next_signed(d, x86_immediate_size(d, operands));
    return d->size <= d->available && d->size <= X86_LONGEST_INSTRUCTION && operands != 'x' &&
           operands != 'p';
}

#endif
