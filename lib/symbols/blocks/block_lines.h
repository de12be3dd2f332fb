/* Finds the source lines that start in each instrumented block. */
#ifndef LIB_SYMBOLS_BLOCKS_BLOCK_LINES_H
#define LIB_SYMBOLS_BLOCKS_BLOCK_LINES_H

#include "lib/symbols/dwarf/debug_info.h"

/* Fills the table's block_lines. */
bool read_block_lines(struct debug_info *info, Elf *code, const struct module_files *files,
                      const struct line_request *request, struct error *error);

#endif
