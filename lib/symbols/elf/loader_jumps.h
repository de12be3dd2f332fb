/* Finds the functions that end by jumping to dlopen, dlsym or their like. Those look at their
 * caller to choose where to search, and would see the timing of such a function in its place. */
#ifndef LIB_SYMBOLS_ELF_LOADER_JUMPS_H
#define LIB_SYMBOLS_ELF_LOADER_JUMPS_H

#include "lib/symbols/elf/hooks.h"

/* Sets SYMBOL_JUMPS_TO_LOADER, also where the jump leads through other functions of the module.
 * False when out of memory. */
bool loader_jumps_mark(struct symbol_table *table, Elf *code);

#endif
