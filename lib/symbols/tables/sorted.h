/* Sorts and searches arrays whose items begin with a 64-bit address. */
#ifndef LIB_SYMBOLS_TABLES_SORTED_H
#define LIB_SYMBOLS_TABLES_SORTED_H

#include <stdint.h>

#include "lib/base/array.h"

static inline int compare_addresses(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* How many items have an address that is at most this one. */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size,
                                 uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare_addresses((const char *)items + middle * item_size, &address) <= 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define COUNT_UP_TO(array, address)                                                                \
    count_up_to((array)->items, (array)->count, sizeof *(array)->items, address)

#endif
