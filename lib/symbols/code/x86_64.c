/* Finds the length of an x86-64 instruction, and decodes those that transfer control. */
#include "lib/base/reader.h"
#include "lib/symbols/code/instruction.h"

enum { MAX_INSTRUCTION_SIZE = 15, REX_W = 0x08, OPERAND_SIZE_PREFIX = 0x66 };
enum opcode_map { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A };

/* What follows each opcode:
 *   .  nothing       m  ModRM                  b  a byte         B  ModRM and a byte
 *   w  two bytes     z  two or four bytes      Z  ModRM and z    v  z, or eight bytes with REX.W
 *   e  three bytes   a  an address             t  ModRM, and an immediate if it is TEST
 *   r  a jump's four bytes                     p  (a prefix)     x  (invalid, or an escape) */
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

struct decoder {
    struct reader bytes;
    bool narrow_operand;
    bool narrow_address;
    uint8_t rex;
    unsigned map;
    uint8_t opcode;
    unsigned extension; /* ModRM's middle field */
    bool rip_relative;
    int64_t displacement;
    int64_t immediate; /* when it has one or four bytes */
};

static uint8_t next_byte(struct decoder *d)
{
    uint8_t byte;
    reader_copy(&d->bytes, &byte, 1);
    return byte;
}

static int64_t next_signed(struct decoder *d, size_t size)
{
    const uint8_t *bytes = reader_take(&d->bytes, size);
    int32_t value = 0;
    if (bytes && size == 1)
        value = bytes[0] < 0x80 ? bytes[0] : bytes[0] - 0x100;
    if (bytes && size == sizeof value)
        memcpy(&value, bytes, sizeof value);
    return value;
}

static void read_opcode(struct decoder *d)
{
    uint8_t byte;
    while (one_byte_operands[byte = next_byte(d)] == 'p') {
        d->rex = (byte & 0xf0) == 0x40 ? byte : 0;
        d->narrow_operand |= byte == OPERAND_SIZE_PREFIX;
        d->narrow_address |= byte == 0x67;
    }
    if (byte == 0xc5) { /* short VEX */
        next_byte(d);
        d->map = MAP_0F;
    } else if (byte == 0xc4 || byte == 0x62) { /* long VEX, and EVEX */
        d->map = next_byte(d) & 7;
        reader_take(&d->bytes, byte == 0xc4 ? 1 : 2);
    } else if (byte == 0x0f) {
        d->opcode = next_byte(d);
        d->map = d->opcode == 0x38 ? MAP_0F38 : d->opcode == 0x3a ? MAP_0F3A : MAP_0F;
        if (d->map == MAP_0F)
            return;
    } else {
        d->opcode = byte;
        return;
    }
    d->opcode = next_byte(d);
}

static void read_modrm(struct decoder *d)
{
    uint8_t modrm = next_byte(d);
    unsigned mode = modrm >> 6, base = modrm & 7;
    d->extension = (modrm >> 3) & 7;
    if (mode == 3)
        return;
    d->rip_relative = mode == 0 && base == 5;
    if (base == 4)
        base = next_byte(d) & 7;
    if (mode != 0 || base == 5)
        d->displacement = next_signed(d, mode == 1 ? 1 : 4);
}

static size_t immediate_size(const struct decoder *d, char operands)
{
    size_t word = d->narrow_operand && !(d->rex & REX_W) ? 2 : 4;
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
        return d->rex & REX_W ? 8 : word;
    case 'a':
        return d->narrow_address ? 4 : 8;
    case 't':
        return d->extension > 1 ? 0 : d->opcode & 1 ? word : 1;
    default:
        return 0;
    }
}

static enum flow flow_of(const struct decoder *d)
{
    uint8_t opcode = d->opcode;
    if (d->map == MAP_0F && (opcode & 0xf0) == 0x80)
        return FLOW_BRANCH;
    if (d->map == MAP_0F)
        return opcode == 0x1f ? FLOW_PADDING : opcode == 0x0b ? FLOW_STOP : FLOW_NEXT;
    if (d->map != MAP_ONE_BYTE)
        return FLOW_NEXT;
    if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0)
        return FLOW_BRANCH;
    if (opcode == 0xe8 || (opcode == 0xff && d->extension == 2))
        return FLOW_CALL;
    if (opcode == 0xe9 || opcode == 0xeb || (opcode == 0xff && d->extension == 4))
        return FLOW_JUMP;
    if (opcode == 0xc2 || opcode == 0xc3 || opcode == 0xcc || opcode == 0xf4)
        return FLOW_STOP;
    return opcode == 0x90 && !d->rex ? FLOW_PADDING : FLOW_NEXT;
}

static char operands_of(const struct decoder *d)
{
    if (d->map == MAP_ONE_BYTE)
        return one_byte_operands[d->opcode];
    if (d->map == MAP_0F)
        return two_byte_operands[d->opcode];
    return d->map == MAP_0F3A ? 'B' : 'm';
}

bool x86_64_decode(struct instruction *instruction, const struct code *code, size_t offset)
{
    size_t left = code->size - offset;
    size_t size = left < MAX_INSTRUCTION_SIZE ? left : MAX_INSTRUCTION_SIZE;
    struct decoder d = {.bytes = reader_of(code->bytes + offset, size)};
    read_opcode(&d);
    char operands = operands_of(&d);
    if (strchr("mBZt", operands))
        read_modrm(&d);
    d.immediate = next_signed(&d, immediate_size(&d, operands));
    if (d.bytes.failed || operands == 'x' || operands == 'p')
        return false;

    instruction->size = (uint32_t)(size - d.bytes.left);
    instruction->flow = flow_of(&d);
    uint64_t next = code->address + offset + instruction->size;
    if (instruction->flow != FLOW_CALL && instruction->flow != FLOW_JUMP &&
        instruction->flow != FLOW_BRANCH)
        return true;
    if (operands != 'm')
        instruction->target = next + (uint64_t)d.immediate;
    else if (d.rip_relative)
        instruction->slot = next + (uint64_t)d.displacement;
    return true;
}
