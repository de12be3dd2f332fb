/* Decodes the x86-64 instructions that transfer control, and the length of the others. */
#include "common/x86_encoding.h"
#include "lib/symbols/code/instruction.h"

static enum flow flow_of(const struct x86_encoding *d)
{
    uint8_t opcode = d->opcode;
    if (d->map == X86_MAP_0F && (opcode & 0xf0) == 0x80)
        return FLOW_BRANCH;
    if (d->map == X86_MAP_0F)
        return opcode == 0x1f ? FLOW_PADDING : opcode == 0x0b ? FLOW_STOP : FLOW_NEXT;
    if (d->map != X86_MAP_ONE_BYTE)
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

bool x86_64_decode(struct instruction *instruction, const struct code *code, size_t offset)
{
    struct x86_encoding d = {.bytes = code->bytes + offset, .available = code->size - offset};
    if (d.available > X86_LONGEST_INSTRUCTION)
        d.available = X86_LONGEST_INSTRUCTION;
    if (!x86_parse(&d))
        return false;

    instruction->size = (uint32_t)d.size;
    instruction->flow = flow_of(&d);
    uint64_t next = code->address + offset + instruction->size;
    if (instruction->flow != FLOW_CALL && instruction->flow != FLOW_JUMP &&
        instruction->flow != FLOW_BRANCH)
        return true;
    if (!d.has_modrm)
        instruction->target = next + (uint64_t)d.immediate;
    else if (d.rip_relative)
        instruction->slot = next + (uint64_t)d.displacement;
    return true;
}
