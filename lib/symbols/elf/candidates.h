/* The steps of symbol_table_read. Each source proposes stretches of code, and the best are kept. */
#ifndef LIB_SYMBOLS_ELF_CANDIDATES_H
#define LIB_SYMBOLS_ELF_CANDIDATES_H

#include "lib/base/table.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/tables/symbol_table.h"

struct candidate {
    uint64_t address;
    uint64_t size;    /* 0 when the symbol does not say */
    uint64_t limit;   /* where it ends at the latest, if so; 0 when that cannot be told */
    const char *name; /* the file's own memory; a stub's lacks the @plt */
    const char *unit; /* the source file of a static function, else NULL */
    uint32_t name_length;
    uint32_t unit_number; /* from 1, since two source files may have one name */
    uint32_t flags;       /* enum symbol_flag */
    uint32_t penalty;     /* of several names for one address, the one with least wins */
    uint32_t arrival;     /* which breaks ties as stock gprof does */
    uint32_t symbol;      /* its position in the table, or its better alias's, or NO_ID */
    bool chosen;          /* it gave that symbol its name */
    bool may_be_folded;   /* it may be a function in its own right, not an alias of another */
};

struct candidates {
    ARRAY(struct candidate) list;
    Elf *mini_debug; /* unpacked from .gnu_debugdata, and kept for its names */
    struct buffer mini_debug_image;
    bool full; /* static functions are among them */
    bool failed;
};

void candidates_free(struct candidates *candidates);

static inline void candidates_add(struct candidates *candidates, struct candidate candidate)
{
    candidate.arrival = (uint32_t)candidates->list.count;
    candidates->failed |= !ARRAY_PUSH(&candidates->list, candidate);
}

/* Puts them in order of address, and then best first. */
void candidates_sort(struct candidates *candidates);

/* The best at exactly that address among the first `count`, which are sorted. Or NULL. */
const struct candidate *candidates_find(const struct candidates *candidates, size_t count,
                                        uint64_t address);

void candidates_from_symbols(struct candidates *candidates, const struct elf_module *module);

/* Needs those from symbols, sorted, to name the stubs of indirect functions. */
void candidates_from_stubs(struct candidates *candidates, Elf *code);

/* Whether there were any. */
bool candidates_from_unwind_entries(struct candidates *candidates, Elf *code);

/* Sets the `name` and `function` of the table's symbols. False when out of memory. */
bool name_functions(struct symbol_table *table, const struct candidates *candidates);

/* A step of that: names the symbols at which several functions lie. */
bool name_folded_functions(struct symbol_table *table, const struct candidates *candidates);

#endif
