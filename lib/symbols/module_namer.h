/* The state of profile_symbolize while it is at one module. */
#ifndef LIB_SYMBOLS_MODULE_NAMER_H
#define LIB_SYMBOLS_MODULE_NAMER_H

#include "lib/symbols/symbolize.h"
#include "lib/symbols/tables/symbol_table.h"

/* Running out of memory sets the profile's `failed`. */
struct module_namer {
    struct profile *profile;
    const struct symbol_source *source;
    uint32_t module;
    const struct symbol_table *table;
    const uint32_t *locations; /* those in this module */
    size_t location_count;
    uint32_t *functions; /* by symbol: its function's id plus 1, or 0 until it has one */
    bool lacks_names;
    const uint8_t *patched; /* from namer_find_patched, or NULL */
};

/* These return the function's id, or NO_ID when out of memory. */
uint32_t namer_function_of(struct module_namer *namer, const struct symbol *symbol);
uint32_t namer_function_at(struct module_namer *namer, uint64_t address);

/* For a module whose agents have said which code they patched: by symbol, what was patched of the
 * function that has it as its main one. The caller frees it. NULL for any other module. */
uint8_t *namer_find_patched(struct module_namer *namer);

/* Says whether and for how long the function of this symbol was counted. */
void namer_mark_counted(struct module_namer *namer, uint32_t id, const struct symbol *symbol);

/* Drops the calls of functions of which only some clones were patched, so that they have no count.
 */
void namer_drop_partial_counts(struct module_namer *namer);

/* Notes for a -pg module whose calls go uncounted, and once all are named, for the functions that
 * only some of the profile's choices hold. */
void namer_note_bypassed_hook(struct module_namer *namer);
void note_partly_counted(struct profile *profile);

/* Replaces the plain frames that the module's locations have with those from DWARF. */
void namer_add_lines(struct module_namer *namer);

#endif
