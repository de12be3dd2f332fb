/* Finds the places where a module's code calls the profiler. */
#ifndef LIB_SYMBOLS_ELF_HOOKS_H
#define LIB_SYMBOLS_ELF_HOOKS_H

#include "lib/symbols/code/instruction.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/tables/symbol_table.h"

enum hook_kind { HOOK_CALLS, HOOK_BLOCKS, HOOK_LOADER /* dlopen and its like */ };

/* The addresses through which a module reaches a hook: the hook itself, stubs, and slots. */
struct hook {
    uint64_t ways[16];
    size_t count;
};

void hook_find(struct hook *hook, enum hook_kind kind, Elf *code, const struct symbol_table *table);

/* Whether an instruction calls or jumps to the hook. */
bool hook_is_target(const struct hook *hook, const struct instruction *instruction);

/* A symbol's code. Its size is 0 when the file does not hold it. */
struct code symbol_code(Elf *elf, const struct symbol *symbol);

/* Sets SYMBOL_HOOKED, SYMBOL_PATCHABLE and the facts that go with them. */
void hooks_mark(struct symbol_table *table, Elf *code);

#endif
