/* Growable bytes on mmap. Runs in the sender. */
#include "agent/base/vector.h"

enum { FIRST_CAPACITY = 16 << 10, ALWAYS_KEPT = 64 << 10 };

static bool resize(struct vector *vector, size_t capacity)
{
    char *memory = vector->bytes ? sys_remap(vector->bytes, vector->capacity, capacity)
                                 : sys_map_uninherited(capacity);
    if (!memory)
        return false;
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
    sys_unmap(vector->bytes, vector->capacity);
    *vector = (struct vector){0};
}
