/* Appends to a string buffer. */
#include "lib/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/base/array.h"

void *buffer_extend(struct buffer *buffer, size_t size)
{
    if (!buffer->failed && buffer->capacity - buffer->size <= size)
        buffer->failed = size == SIZE_MAX ||
                         !array_grow(&buffer->data, &buffer->capacity, buffer->size, size + 1, 1);
    if (buffer->failed)
        return NULL;
    char *start = buffer->data + buffer->size;
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return start;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    char *start = buffer_extend(buffer, size);
    if (start && size)
        memcpy(start, bytes, size);
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
    char *start = buffer_extend(buffer, count);
    if (start)
        memset(start, byte, count);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char small[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buffer->failed = true;
    } else if ((size_t)length < sizeof small) {
        buffer_append(buffer, small, (size_t)length);
    } else {
        char *start = buffer_extend(buffer, (size_t)length);
        va_start(arguments, format);
        if (start)
            vsnprintf(start, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
}

void buffer_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t bytes[10];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (uint8_t)(value | 0x80);
    bytes[size++] = (uint8_t)value;
    buffer_append(buffer, bytes, size);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
