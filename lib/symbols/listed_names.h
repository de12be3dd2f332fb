/* Modules that are no file. Their names come with the samples, as each location's `name`. */
#ifndef LIB_SYMBOLS_LISTED_NAMES_H
#define LIB_SYMBOLS_LISTED_NAMES_H

#include "lib/profile/profile.h"

/* What stands for the path of such a module. NULL for ELF, and for a kind that is not known. */
static inline const char *listed_module_path(uint32_t kind)
{
    static const char *const paths[MODULE_KIND_COUNT] = {
        [MODULE_KIND_JIT] = "[jit]", [MODULE_KIND_KERNEL] = "[kernel]"};
    return kind < MODULE_KIND_COUNT ? paths[kind] : NULL;
}

#endif
