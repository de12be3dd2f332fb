/* A bounds-checked cursor over untrusted bytes.
 * Reading past the end sets `failed` and yields zeros: check once, before using what was read. */
#ifndef LIB_BASE_READER_H
#define LIB_BASE_READER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct reader {
    const uint8_t *next;
    size_t left;
    bool failed;
};

static inline struct reader reader_of(const void *bytes, size_t size)
{
    return (struct reader){bytes, size, false};
}

/* The next `size` bytes, which may be unaligned, or NULL. */
static inline const void *reader_take(struct reader *reader, size_t size)
{
    if (reader->failed || size > reader->left) {
        reader->failed = true;
        reader->left = 0;
        return NULL;
    }
    const uint8_t *start = reader->next;
    if (size) {
        reader->next += size;
        reader->left -= size;
    }
    return start;
}

static inline void reader_copy(struct reader *reader, void *out, size_t size)
{
    const void *start = reader_take(reader, size);
    if (start)
        memcpy(out, start, size);
    else
        memset(out, 0, size);
}

static inline uint64_t reader_varint(struct reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t *byte = reader_take(reader, 1);
        if (!byte)
            return 0;
        value |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

/* A text that ends with a NUL, or "". */
static inline const char *reader_text(struct reader *reader)
{
    size_t length = reader->left ? strnlen((const char *)reader->next, reader->left) : 0;
    const char *text = reader_take(reader, length + 1);
    return text ? text : "";
}

/* So that a small number of either sign makes a short varint. */
static inline uint64_t sign_to_low_bit(uint64_t number)
{
    return number << 1 ^ (0 - (number >> 63));
}

static inline uint64_t sign_from_low_bit(uint64_t number)
{
    return number >> 1 ^ (0 - (number & 1));
}

#endif
