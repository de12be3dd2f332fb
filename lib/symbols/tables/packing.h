/* What the symbol table and the line table share: packed texts, and arrays as bytes. */
#ifndef LIB_SYMBOLS_TABLES_PACKING_H
#define LIB_SYMBOLS_TABLES_PACKING_H

#include "lib/base/array.h"
#include "lib/base/buffer.h"
#include "lib/base/reader.h"

enum { MAX_TEXTS_SIZE = 1 << 30 };

/* Appends a text with its NUL, and returns where it is. On failure that is 0, and sets `failed`. */
uint32_t texts_add(struct buffer *texts, const char *text);

/* Whether the first text is "" and the last one ends. */
bool texts_are_valid(const struct buffer *texts);

/* Both ends are the same program, so items go as they lie in memory. They have no padding. */
#define PACK_ARRAY(out, array) pack(out, (array)->items, (array)->count * sizeof *(array)->items)
void pack(struct buffer *out, const void *bytes, size_t size);

/* These fill an empty array or buffer. False when out of memory, or with the reader `failed`. */
#define UNPACK_ARRAY(reader, array)                                                                \
    unpack(reader, &(array)->items, &(array)->count, &(array)->capacity, sizeof *(array)->items)
bool unpack(struct reader *reader, void *items_pointer, size_t *count, size_t *capacity,
            size_t item_size);
bool unpack_texts(struct reader *reader, struct buffer *texts);

#endif
