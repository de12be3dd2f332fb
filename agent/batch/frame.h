/* Writes the wire's frames into a vector. Runs in the sender. */
#ifndef AGENT_BATCH_FRAME_H
#define AGENT_BATCH_FRAME_H

#include "agent/base/vector.h"
#include "wire.h"

/* Running out of memory sets `failed`: check once, at the end. */
struct frame_writer {
    struct vector *out;
    bool failed;
};

/* Returns a mark for frame_end. Frames may nest. */
size_t frame_begin(struct frame_writer *writer, enum wire_type type, const void *fixed,
                   size_t fixed_size);
void frame_add(struct frame_writer *writer, const void *bytes, size_t size);
void frame_add_text(struct frame_writer *writer, const char *text);
void frame_end(struct frame_writer *writer, size_t mark);

/* With its header and padding. */
static inline size_t frame_span(const struct wire_frame *frame)
{
    return sizeof *frame + (((size_t)frame->size + WIRE_ALIGNMENT - 1) & -(size_t)WIRE_ALIGNMENT);
}

#endif
