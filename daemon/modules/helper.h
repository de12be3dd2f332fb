/* Parses a module in a process of its own, since anyone may have written the file.
 * These block, and any thread may call. The helper's failures are errors about "it", the module:
 * ERROR_FAILED if it could not be started, and never ERROR_NO_MEMORY unless the daemon ran out. */
#ifndef DAEMON_MODULES_HELPER_H
#define DAEMON_MODULES_HELPER_H

#include "lib/symbols/elf/module_files.h"
#include "lib/symbols/tables/line_table.h"
#include "lib/symbols/tables/symbol_table.h"

/* The helper is this program again, run as: gprofd HELPER_OPTION JOB ROLES SECONDS
 * ROLES has a 1 or a 0 for each enum module_role, and those files start at HELPER_FIRST_FILE. It
 * reads a request from stdin, and writes a table or a message to stdout, then an enum helper_end.
 */
#define HELPER_OPTION "--parse-module"
#define HELPER_JOB_SYMBOLS "symbols"
#define HELPER_JOB_LINES "lines"

enum { HELPER_FIRST_FILE = 3, HELPER_MAX_ANSWER = 256 << 20 };
enum helper_end { HELPER_END_TABLE = 'T', HELPER_END_MESSAGE = 'M' };

/* Like symbol_table_read and line_table_read. */
bool helper_read_symbols(struct symbol_table *table, const struct module_files *files,
                         struct error *error);
bool helper_read_lines(struct line_table *table, const struct module_files *files,
                       const struct line_request *request, struct error *error);

/* Runs one job, and fills an empty buffer with its table. */
bool helper_call(const char *job, const struct module_files *files, const struct buffer *request,
                 int seconds, struct buffer *answer, struct error *error);

/* For the helper: gives up, for good, all but reading its descriptors and writing to stdout. */
bool helper_confine(int seconds, struct error *error);

#endif
