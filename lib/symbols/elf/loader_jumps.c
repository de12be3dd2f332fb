/* Follows a module's tail calls back from the loader's functions. */
#include "lib/symbols/elf/loader_jumps.h"

#include <elf.h>

/* A longer chain of tail calls than this is not followed. */
enum { MOST_ROUNDS = 16 };

struct tail_jump {
    uint32_t from, to; /* the positions of functions' main symbols */
};

struct tail_jumps {
    ARRAY(struct tail_jump) list;
};

/* Decoding a large module takes a while, and most have no bytes that could be such a jump. */
static bool may_jump_to(const struct hook *loader, const struct code *code)
{
    for (size_t at = 0; at + 1 < code->size; at++) {
        struct instruction instruction;
        uint8_t first = code->bytes[at], second = code->bytes[at + 1];
        if ((first == 0xe9 || (first == 0xff && second == 0x25) ||
             (first == 0x0f && (second & 0xf0) == 0x80)) &&
            instruction_decode(&instruction, code, at) && hook_is_target(loader, &instruction))
            return true;
    }
    return false;
}

static bool any_may_jump_to(const struct hook *loader, const struct symbol_table *table, Elf *elf)
{
    ARRAY_EACH (symbol, &table->symbols) {
        struct code code = symbol_code(elf, symbol);
        if (!(symbol->flags & SYMBOL_STUB) && may_jump_to(loader, &code))
            return true;
    }
    return false;
}

static bool read_jumps(struct tail_jumps *jumps, struct symbol_table *table, Elf *elf,
                       const struct symbol *symbol, const struct hook *loader)
{
    struct code code = symbol_code(elf, symbol);
    struct instruction instruction;
    for (size_t at = 0; instruction_decode(&instruction, &code, at); at += instruction.size) {
        if (instruction.flow != FLOW_JUMP && instruction.flow != FLOW_BRANCH)
            continue;
        if (hook_is_target(loader, &instruction))
            table->symbols.items[symbol->function].flags |= SYMBOL_JUMPS_TO_LOADER;
        const struct symbol *target = instruction.target - symbol->address < symbol->size
                                          ? NULL
                                          : symbol_table_find(table, instruction.target);
        if (target &&
            !ARRAY_PUSH(&jumps->list, (struct tail_jump){symbol->function, target->function}))
            return false;
    }
    return true;
}

bool loader_jumps_mark(struct symbol_table *table, Elf *code)
{
    struct hook loader;
    hook_find(&loader, HOOK_LOADER, code, table);
    if (!loader.count || elf_file_machine(code) != EM_X86_64 ||
        !any_may_jump_to(&loader, table, code))
        return true;
    AUTO_ARRAY struct tail_jumps jumps = {0};
    struct symbol *symbols = table->symbols.items;
    ARRAY_EACH (symbol, &table->symbols)
        if (!read_jumps(&jumps, table, code, symbol, &loader))
            return false;
    for (int round = 0; round < MOST_ROUNDS; round++)
        ARRAY_EACH (jump, &jumps.list)
            symbols[jump->from].flags |= symbols[jump->to].flags & SYMBOL_JUMPS_TO_LOADER;
    return true;
}
