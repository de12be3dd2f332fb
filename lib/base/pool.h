/* Interned byte strings, numbered from 0 in order of arrival. A zeroed pool is empty. */
#ifndef LIB_BASE_POOL_H
#define LIB_BASE_POOL_H

#include "lib/base/table.h"

struct pool_entry {
    char *bytes; /* followed by a NUL, aligned for any type, and never moved */
    size_t size;
};

struct pool {
    ARRAY(struct pool_entry) entries;
    struct hash_index index;
};

/* NO_ID when out of memory. */
uint32_t pool_intern(struct pool *pool, const void *bytes, size_t size);

/* NO_ID when absent. */
uint32_t pool_find(const struct pool *pool, const void *bytes, size_t size);

void pool_free(struct pool *pool);

#endif
