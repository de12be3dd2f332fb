/* Growable bytes for the sender. A zeroed vector is empty, and growing moves the bytes.
 * A forked child does not inherit the memory, so it zeroes its vectors and frees nothing. */
#ifndef AGENT_BASE_VECTOR_H
#define AGENT_BASE_VECTOR_H

#include "agent/base/sys.h"

struct vector {
    char *bytes;
    size_t size;
    size_t capacity;
};

#define VECTOR_EACH(type, item, vector)                                                            \
    for (__typeof__(type) *(item) = (void *)(vector)->bytes;                                       \
         (item) && (char *)(item) < (vector)->bytes + (vector)->size; (item)++)

/* False when out of memory, like the next two. */
bool vector_reserve(struct vector *vector, size_t more);
bool vector_append(struct vector *vector, const void *bytes, size_t size);

/* Appends zeros and returns them, or NULL. */
void *vector_extend(struct vector *vector, size_t size);

/* Drops the first `size` bytes, and gives back memory that a burst left behind. */
void vector_consume(struct vector *vector, size_t size);
void vector_free(struct vector *vector);

/* In a forked child, before it uses any. */
void vectors_after_fork(void);

#endif
