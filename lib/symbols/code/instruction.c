/* Picks a CPU's decoder. */
#include "lib/symbols/code/instruction.h"

#include <elf.h>

bool instruction_decode(struct instruction *instruction, const struct code *code, size_t offset)
{
    *instruction = (struct instruction){0};
    if (offset >= code->size)
        return false;
    if (code->machine == EM_X86_64)
        return x86_64_decode(instruction, code, offset);
    return code->machine == EM_AARCH64 && aarch64_decode(instruction, code, offset);
}
