/* Reads an ELF module's functions. */
#ifndef LIB_SYMBOLS_ELF_READ_SYMBOLS_H
#define LIB_SYMBOLS_ELF_READ_SYMBOLS_H

#include "lib/symbols/elf/module_files.h"
#include "lib/symbols/tables/symbol_table.h"

/* Fills a zeroed table; free it either way. This parses ELF, so the daemon leaves it to a helper.
 */
bool symbol_table_read(struct symbol_table *table, const struct module_files *files,
                       struct error *error);

#endif
