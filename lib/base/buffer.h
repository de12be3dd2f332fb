/* The string buffer, for text or bytes. A zeroed one is empty.
 * Running out of memory sets `failed` and makes later writes do nothing: check once, at the end. */
#ifndef LIB_BASE_BUFFER_H
#define LIB_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer {
    char *data; /* NULL, or `size` bytes and a NUL */
    size_t size;
    size_t capacity;
    bool failed;
};

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

/* Appends `size` bytes for the caller to fill, or returns NULL. */
void *buffer_extend(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_repeat(struct buffer *buffer, char byte, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Unsigned LEB128, as in DWARF and protocol buffers. */
void buffer_varint(struct buffer *buffer, uint64_t value);

/* Keeps the first `size` bytes. */
void buffer_truncate(struct buffer *buffer, size_t size);

/* Never NULL. Good until the next write. */
const char *buffer_text(const struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
