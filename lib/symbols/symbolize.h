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

/* Names a profile whose modules are files that this user may read, at their paths. */
bool profile_symbolize_from_paths(struct profile *profile, unsigned detail, struct error *error);

#endif
