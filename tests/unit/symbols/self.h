/* Lets a test look up its own functions, and libc's, as a profiled program's. */
#ifndef TESTS_UNIT_SYMBOLS_SELF_H
#define TESTS_UNIT_SYMBOLS_SELF_H

#include <dlfcn.h>
#include <link.h>

#include "tests/unit/support/unit.h"

#define SELF "/proc/self/exe"

static inline const struct link_map *object_at(uintptr_t address)
{
    Dl_info info;
    struct link_map *object = NULL;
    assert_true(dladdr1((void *)address, &info, (void **)&object, RTLD_DL_LINKMAP));
    return object;
}

/* The address that a function has in its file. */
#define FILE_ADDRESS(function) ((uintptr_t)(function)-object_at((uintptr_t)(function))->l_addr)

#endif
