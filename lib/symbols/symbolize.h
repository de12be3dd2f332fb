/* Gives a profile's addresses their functions, files and lines. */
#ifndef LIB_SYMBOLS_SYMBOLIZE_H
#define LIB_SYMBOLS_SYMBOLIZE_H

#include "lib/base/error.h"
#include "lib/profile/profile.h"

/* What is wanted beyond function names. Each costs time, so ask only for what is shown. */
enum symbolize_detail {
    SYMBOLIZE_NAMES = 0,
    SYMBOLIZE_LINES = 1 << 0,  /* files, lines, inlined frames and block_lines, from DWARF */
    SYMBOLIZE_UNUSED = 1 << 1, /* also the functions of executables that nothing refers to */
};

/* How the note starts when a module, whose path it takes, has lines that cannot be had. */
#define UNREADABLE_LINES_NOTE "The source lines of %s could not be read"

struct line_request;
struct line_table;
struct symbol_table;

/* Where the tables come from. One module is open at a time. An error's message is a clause about
 * "it", the module; any error but ERROR_NO_MEMORY becomes a note. */
struct symbol_source {
    void *context;

    /* The table is good until `close`, which is called even after a failure. */
    const struct symbol_table *(*open)(void *context, const struct profile *profile,
                                       const struct profile_module *module, struct error *error);
    bool (*read_lines)(void *context, const struct line_request *request, struct line_table *lines,
                       struct error *error);
    void (*close)(void *context);
};

/* Call it once on a profile. It fails only when out of memory: a module that cannot be read costs
 * its names and adds a note. It also drops each arc by which a function goes on into its own .part
 * clone, since that is no call. */
bool profile_symbolize(struct profile *profile, unsigned detail, const struct symbol_source *source,
                       struct error *error);

#endif
