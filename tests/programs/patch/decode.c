/* Reads the output of objdump -d -w --insn-width=15, and prints each instruction of which the
 * decoder finds another length or target. The last line is how many it checked. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/code/x86_64.h"

/* objdump gives a target as the operand, and a place relative to %rip after a #. */
static bool agrees(const struct x86_instruction *instruction, uint64_t end, const char *text)
{
    const char *comment = strstr(text, "(%rip)") ? strstr(text, "# ") : NULL;
    if (comment || instruction->base == X86_RIP)
        return comment && instruction->base == X86_RIP &&
               strtoull(comment + 2, NULL, 16) == end + (uint64_t)instruction->displacement;
    char target[32];
    snprintf(target, sizeof target, "%" PRIx64, end + (uint64_t)instruction->immediate);
    bool looks_direct = (text[0] == 'j' || !strncmp(text, "call", 4)) && !strchr(text, '*');
    return instruction->is_direct ? strstr(text, target) != NULL : !looks_direct;
}

int main(void)
{
    enum { WAIT = 0x9b };
    char *line = NULL;
    long checked = 0;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        char *next, *text = strrchr(line, '\t');
        uint64_t address = strtoull(line, &next, 16);
        if (*next++ != ':' || !text || text <= next || strstr(text, "(bad)"))
            continue;
        uint8_t bytes[X86_LONGEST_INSTRUCTION + 1] = {0};
        size_t size = 0;
        for (next++; size<X86_LONGEST_INSTRUCTION && * next> ' '; next += 3)
            bytes[size++] = (uint8_t)strtoul(next, NULL, 16);
        size_t skipped = bytes[0] == WAIT && size > 1; /* objdump joins it to the next */
        struct x86_instruction instruction;
        checked++;
        if (!x86_decode(&instruction, bytes + skipped, sizeof bytes - skipped) ||
            instruction.size + skipped != size || !agrees(&instruction, address + size, text + 1))
            fputs(line, stdout);
    }
    free(line);
    printf("%ld\n", checked);
    return 0;
}
