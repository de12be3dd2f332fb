/* A module's functions in order of address. It is only read once made, by any number of threads. */
#ifndef LIB_SYMBOLS_TABLES_SYMBOL_TABLE_H
#define LIB_SYMBOLS_TABLES_SYMBOL_TABLE_H

#include "lib/base/array.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"

enum symbol_flag {
    SYMBOL_LOCAL = 1 << 0, /* its binding; with neither of these it is global */
    SYMBOL_WEAK = 1 << 1,
    SYMBOL_CLONE = 1 << 2,     /* .isra, .part, .cold and the like */
    SYMBOL_PART = 1 << 3,      /* a clone that holds the rest of a function, and is called by it */
    SYMBOL_STUB = 1 << 4,      /* in the PLT, and named like puts@plt */
    SYMBOL_UNNAMED = 1 << 5,   /* known only from its unwind entry; both names are "" */
    SYMBOL_HOOKED = 1 << 6,    /* it calls mcount or __fentry__ */
    SYMBOL_PATCHABLE = 1 << 7, /* it is listed in __patchable_function_entries */
    SYMBOL_FOLDED = 1 << 8,    /* several functions share it, and its name lists them */
    SYMBOL_RESOLVER = 1 << 9,  /* an ifunc: it returns the function that goes by its name */
    SYMBOL_JUMPS_TO_LOADER = 1 << 10, /* see lib/symbols/elf/loader_jumps.h */
};

/* A stretch of code. None overlap, and of several aliases only the best is kept. */
struct symbol {
    uint64_t address; /* the file's own */
    uint32_t size;
    uint32_t linker_name; /* without a version; like the next, for symbol_text */
    uint32_t name;        /* its function's: demangled, and with no clone suffix */
    uint32_t function;    /* the position of its function's main symbol, often its own */
    uint32_t flags;
    uint32_t lead; /* bytes before `address` that are its own too: a patchable entry's */
};

/* Saved, so never renumbered. */
enum module_fact {
    MODULE_HAS_SYMBOLS = 1 << 0, /* a full symbol table, not just the exported names */
    MODULE_HAS_DWARF = 1 << 1,
    MODULE_USES_DEBUG_FILE = 1 << 2,
    MODULE_HAS_STALE_DEBUG_FILE = 1 << 3, /* one was given, and is of another build */
    MODULE_HAS_UNWIND_TABLE = 1 << 4,
    MODULE_CALLS_HOOK = 1 << 5,
    MODULE_IS_PATCHABLE = 1 << 6,
    MODULE_COUNTS_BLOCKS = 1 << 7, /* it calls __sanitizer_cov_trace_pc */
    MODULE_IS_VDSO = 1 << 8,
    MODULE_DWARF_IS_UNREADABLE = 1 << 9, /* see UNREADABLE_DWARF */
    MODULE_WAS_READ = 1 << 11,           /* in a profile: the others are known */
    MODULE_IS_GO = 1 << 10,
};

#define UNREADABLE_DWARF                                                                           \
    "its debug sections are compressed with zstd, which this libelf cannot unpack. Use elfutils "  \
    "0.189 or later, or run objcopy --compress-debug-sections=zlib on the file"

struct module_facts {
    uint64_t text_start; /* the span of the executable segments */
    uint64_t text_end;
    uint64_t text_file_offset;
    uint64_t entry;
    uint32_t flags;
    uint32_t build_id;          /* a text, in hex, like the next */
    uint32_t shared_debug_id;   /* from .gnu_debugaltlink */
    uint32_t shared_debug_path; /* a text */
};

struct symbol_table {
    struct module_facts facts;
    ARRAY(struct symbol) symbols;
    struct buffer texts; /* each ends with a NUL, and the first is "" */
};

#define AUTO_SYMBOL_TABLE __attribute__((cleanup(symbol_table_free)))

void symbol_table_free(struct symbol_table *table);

/* The symbol that holds an address, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

/* How many symbols start at or before an address. */
size_t symbol_table_rank(const struct symbol_table *table, uint64_t address);

/* A sentence on how to get the names that the table lacks. */
const char *symbol_table_cure(const struct symbol_table *table);
const char *cure_for_missing_names(bool has_stale_debug_file, bool has_build_id);

/* The form in which a table leaves the helper. Decoding trusts nothing. */
void symbol_table_encode(const struct symbol_table *table, struct buffer *out);
bool symbol_table_decode(struct symbol_table *table, const struct buffer *bytes,
                         struct error *error);

static inline const char *symbol_text(const struct symbol_table *table, uint32_t text)
{
    return table->texts.data + text;
}

#endif
