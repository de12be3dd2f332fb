/* Packs texts and arrays into bytes, and back. */
#include "lib/symbols/tables/packing.h"

uint32_t texts_add(struct buffer *texts, const char *text)
{
    size_t start = texts->size;
    texts->failed |= start > MAX_TEXTS_SIZE;
    buffer_append(texts, text, strlen(text) + 1);
    return texts->failed ? 0 : (uint32_t)start;
}

bool texts_are_valid(const struct buffer *texts)
{
    return texts->data && texts->size && !texts->data[0] && !texts->data[texts->size - 1];
}

void pack(struct buffer *out, const void *bytes, size_t size)
{
    buffer_varint(out, size);
    buffer_append(out, bytes, size);
}

bool unpack(struct reader *reader, void *items_pointer, size_t *count, size_t *capacity,
            size_t item_size)
{
    size_t size = reader_varint(reader);
    const void *bytes = reader_take(reader, size);
    reader->failed |= size % item_size != 0;
    if (reader->failed || !size)
        return !reader->failed;
    void *items = malloc(size + 1); /* a buffer has a NUL after its bytes */
    if (!items)
        return false;
    memcpy(items, bytes, size);
    memcpy(items_pointer, &items, sizeof items);
    *count = *capacity = size / item_size;
    return true;
}

bool unpack_texts(struct reader *reader, struct buffer *texts)
{
    if (!unpack(reader, &texts->data, &texts->size, &texts->capacity, 1))
        return false;
    if (texts->data)
        texts->data[texts->capacity++] = '\0';
    reader->failed |= !texts_are_valid(texts);
    return !reader->failed;
}
