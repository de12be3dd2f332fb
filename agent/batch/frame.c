/* Writes the wire's frames. Runs in the sender. */
#include "agent/batch/frame.h"

#include "agent/base/text.h"

void frame_add(struct frame_writer *writer, const void *bytes, size_t size)
{
    writer->failed = writer->failed || !vector_append(writer->out, bytes, size);
}

void frame_add_text(struct frame_writer *writer, const char *text)
{
    frame_add(writer, text, LESSER(text_length(text), WIRE_MAX_TEXT - 1));
    frame_add(writer, "", 1);
}

size_t frame_begin(struct frame_writer *writer, enum wire_type type, const void *fixed,
                   size_t fixed_size)
{
    size_t mark = writer->out->size;
    struct wire_frame frame = {0, (uint16_t)type, (uint16_t)fixed_size};
    frame_add(writer, &frame, sizeof frame);
    frame_add(writer, fixed, fixed_size);
    return mark;
}

void frame_end(struct frame_writer *writer, size_t mark)
{
    static const char padding[WIRE_ALIGNMENT];
    struct vector *out = writer->out;
    if (!writer->failed) {
        struct wire_frame *frame = (void *)(out->bytes + mark);
        frame->size = (uint32_t)(out->size - mark - sizeof *frame);
        frame_add(writer, padding, mark + frame_span(frame) - out->size);
    }
    if (writer->failed)
        out->size = LESSER(out->size, mark);
}
