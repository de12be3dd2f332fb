/* Appends the fields of a protocol buffer message. */
#ifndef LIB_FORMATS_PROTOBUF_H
#define LIB_FORMATS_PROTOBUF_H

#include "lib/base/buffer.h"

enum { PROTOBUF_VARINT = 0, PROTOBUF_LENGTH_DELIMITED = 2, PROTOBUF_TYPE_BITS = 3 };

/* Zero is every field's default, and is left out. */
static inline void protobuf_number(struct buffer *out, unsigned field, uint64_t value)
{
    if (!value)
        return;
    buffer_varint(out, field << PROTOBUF_TYPE_BITS | PROTOBUF_VARINT);
    buffer_varint(out, value);
}

static inline void protobuf_bytes(struct buffer *out, unsigned field, const void *bytes,
                                  size_t size)
{
    buffer_varint(out, field << PROTOBUF_TYPE_BITS | PROTOBUF_LENGTH_DELIMITED);
    buffer_varint(out, size);
    buffer_append(out, bytes, size);
}

/* Moves a nested message or a packed list into `out`, and leaves `inner` empty for the next. */
static inline void protobuf_nest(struct buffer *out, unsigned field, struct buffer *inner)
{
    protobuf_bytes(out, field, buffer_text(inner), inner->size);
    out->failed |= inner->failed;
    buffer_truncate(inner, 0);
}

#endif
