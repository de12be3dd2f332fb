/* Says how an x86-64 instruction passes control on. */
#include "common/code/x86_64.h"
#include "lib/symbols/code/instruction.h"

bool x86_64_decode(struct instruction *instruction, const struct code *code, size_t offset)
{
    static const enum flow flows[] = {
        [X86_NEXT] = FLOW_NEXT, [X86_NOP] = FLOW_PADDING,   [X86_CALL] = FLOW_CALL,
        [X86_JUMP] = FLOW_JUMP, [X86_BRANCH] = FLOW_BRANCH, [X86_RETURN] = FLOW_STOP,
        [X86_TRAP] = FLOW_STOP,
    };
    struct x86_instruction decoded;
    if (!x86_decode(&decoded, code->bytes + offset, code->size - offset))
        return false;
    instruction->size = decoded.size;
    instruction->flow = flows[decoded.flow];
    uint64_t next = code->address + offset + decoded.size;
    if (decoded.is_direct)
        instruction->target = next + (uint64_t)decoded.immediate;
    else if ((decoded.flow == X86_CALL || decoded.flow == X86_JUMP) && decoded.base == X86_RIP)
        instruction->slot = next + (uint64_t)decoded.displacement;
    return true;
}
