/* Reads an ELF module's source lines. */
#ifndef LIB_SYMBOLS_READ_LINES_H
#define LIB_SYMBOLS_READ_LINES_H

#include "lib/symbols/elf/module_files.h"
#include "lib/symbols/tables/line_table.h"

/* Fills a zeroed table; free it either way. A module with no DWARF gives unknown lines. Ask for all
 * addresses at once, since each call opens the DWARF anew. The daemon leaves this to a helper. */
bool line_table_read(struct line_table *table, const struct module_files *files,
                     const struct line_request *request, struct error *error);

#endif
