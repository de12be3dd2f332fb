/* Growable bytes on mmap. Runs in the sender. */
#include "agent/base/vector.h"

enum {
    FIRST_CAPACITY = 512,
    MOST_POOLED = 4 << 10,
    POOL_SIZE = 16 << 10,
    SMALLEST_MAPPING = 16 << 10,
    ALWAYS_KEPT = 64 << 10,
};

/* The first small vectors share these pages, since a mapping for each would be a large part of the
 * cost of a brief process. Nothing is given back. */
static _Alignas(4096) char pool[POOL_SIZE];
static size_t pool_used;

static bool is_mapped(const struct vector *vector)
{
    return vector->capacity >= SMALLEST_MAPPING;
}

static char *allocate(size_t *capacity)
{
    if (*capacity <= MOST_POOLED && pool_used + *capacity <= POOL_SIZE) {
        pool_used += *capacity;
        return pool + pool_used - *capacity;
    }
    *capacity = GREATER(*capacity, SMALLEST_MAPPING);
    return sys_map_uninherited(*capacity);
}

static bool resize(struct vector *vector, size_t capacity)
{
    char *memory = is_mapped(vector) ? sys_remap(vector->bytes, vector->capacity, capacity)
                                     : allocate(&capacity);
    if (!memory)
        return false;
    if (!is_mapped(vector))
        bytes_copy(memory, vector->bytes, vector->size);
    vector->bytes = memory;
    vector->capacity = capacity;
    return true;
}

bool vector_reserve(struct vector *vector, size_t more)
{
    size_t capacity = vector->capacity ? vector->capacity : FIRST_CAPACITY;
    while (capacity < vector->size + more)
        capacity *= 2;
    return capacity == vector->capacity || resize(vector, capacity);
}

bool vector_append(struct vector *vector, const void *bytes, size_t size)
{
    if (!vector_reserve(vector, size))
        return false;
    bytes_copy(vector->bytes + vector->size, bytes, size);
    vector->size += size;
    return true;
}

void *vector_extend(struct vector *vector, size_t size)
{
    if (!vector_reserve(vector, size))
        return NULL;
    char *start = vector->bytes + vector->size;
    bytes_zero(start, size);
    vector->size += size;
    return start;
}

void vector_consume(struct vector *vector, size_t size)
{
    if (vector->capacity > ALWAYS_KEPT && vector->size < vector->capacity / 4)
        resize(vector, vector->capacity / 2);
    if (size) {
        vector->size -= size;
        bytes_copy(vector->bytes, vector->bytes + size, vector->size);
    }
}

void vector_free(struct vector *vector)
{
    if (is_mapped(vector))
        sys_unmap(vector->bytes, vector->capacity);
    *vector = (struct vector){0};
}

void vectors_after_fork(void)
{
    pool_used = 0;
}
