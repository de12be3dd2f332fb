/* A module's DWARF, indexed by address one compilation unit at a time, as each is needed. */
#ifndef LIB_SYMBOLS_DWARF_DEBUG_INFO_H
#define LIB_SYMBOLS_DWARF_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "lib/base/pool.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/tables/line_table.h"

/* A function's code, or one place where a function was inlined. */
struct scope {
    Dwarf_Die die;
    uint32_t parent;   /* the scope that it was inlined into, or NO_ID */
    uint32_t function; /* in the line table, or 0 until it is needed */
};

struct owned_range {
    uint64_t start;
    uint64_t end;
    uint32_t owner; /* a unit or a scope */
    uint32_t depth;
};

struct owned_ranges {
    ARRAY(struct owned_range) list;
};

struct unit {
    Dwarf_Die die;
    bool indexed;
    bool from_llvm;
    bool is_skeleton;           /* of split DWARF */
    struct owned_ranges scopes; /* sorted; the innermost scope of each stretch */
    Dwarf_Lines *rows;          /* sorted by address */
    size_t row_count;
};

/* The abstract description of a function, which its copies refer to. */
struct origin {
    const void *key;   /* the entry's place in memory, which tells dwz's file from the main one */
    uint64_t copy;     /* the address of a copy that is not inlined, or 0 */
    uint32_t function; /* in the line table, or 0 */
};

struct known_file {
    const char *key; /* libdw's own text */
    uint32_t text;
};

struct debug_info {
    struct line_table *table; /* gets the functions and files that are asked for */
    Dwarf *dwarf;             /* NULL when the module has none */
    Elf *shared_elf;
    Dwarf *shared;
    ARRAY(struct unit) units;
    struct owned_ranges unit_ranges;
    ARRAY(struct scope) scopes;
    TABLE(struct origin) origins;
    TABLE(struct known_file) files;
    struct pool paths;
    ARRAY(uint32_t) path_texts; /* by position in `paths` */
    bool failed;                /* out of memory */
};

#define AUTO_DEBUG_INFO __attribute__((cleanup(debug_info_close)))

/* Fills a structure that is zeroed but for `table`; close it either way. */
bool debug_info_open(struct debug_info *info, Elf *elf, int shared_fd, struct error *error);
void debug_info_close(struct debug_info *info);

/* The unit that holds an address, or NULL. */
const struct unit *debug_info_unit(struct debug_info *info, uint64_t address);

/* The innermost scope at an address, or NO_ID. */
uint32_t unit_scope(const struct unit *unit, uint64_t address);

uint64_t unit_row_address(const struct unit *unit, size_t row);

/* How many of the unit's rows start at or before an address. */
size_t unit_row_rank(const struct unit *unit, uint64_t address);

/* The entry that holds what all copies of a function have in common. */
Dwarf_Die die_origin(Dwarf_Die die);

/* These give positions in the line table, and 0 for what is unknown. */
uint32_t scope_function(struct debug_info *info, uint32_t scope);
struct source_frame scope_call_site(struct debug_info *info, uint32_t scope);
struct source_frame row_position(struct debug_info *info, const struct unit *unit, Dwarf_Line *row);

#endif
