/* Bounds and trims the backlog. Runs in the sender. */
#include "agent/batch/backlog.h"

#include "agent/batch/frame.h"

enum { MOST_UNWRITTEN_BYTES = 256 << 10, MOST_ROUTINE_BYTES = 32 << 20, MOST_BYTES = 64 << 20 };

struct backlog backlog;

bool backlog_has_room(void)
{
    return backlog.frames.size - backlog.written < MOST_UNWRITTEN_BYTES &&
           backlog.frames.size < MOST_ROUTINE_BYTES;
}

bool backlog_is_flowing(void)
{
    return backlog.drained && backlog.frames.size < MOST_ROUTINE_BYTES;
}

bool backlog_is_full(void)
{
    return backlog.frames.size >= MOST_BYTES;
}

static const struct wire_frame *frame_at(size_t offset)
{
    return (const void *)(backlog.frames.bytes + offset);
}

static void count_part(const struct wire_frame *part)
{
    const char *fixed = (const char *)(part + 1), *end = fixed + part->size;
    if (part->type == WIRE_SAMPLE)
        backlog.released.samples += ((const struct wire_sample *)(const void *)fixed)->count;
    if (part->type != WIRE_ARCS)
        return;
    for (const struct wire_arc *arc = (const void *)(fixed + part->fixed_size);
         (const char *)arc < end; arc++)
        backlog.released.calls += arc->count;
}

static void count_released(size_t offset, size_t end)
{
    const struct wire_batch *batch = (const void *)(frame_at(offset) + 1);
    backlog.released.batch = batch->number;
    backlog.released.end_realtime_ns = batch->end_realtime_ns;
    backlog.released.rate_hz = batch->rate_hz;
    backlog.released.samples += batch->lost_samples;
    backlog.released.calls += batch->lost_calls;
    offset += sizeof(struct wire_frame) + frame_at(offset)->fixed_size;
    for (; offset < end; offset += frame_span(frame_at(offset)))
        count_part(frame_at(offset));
}

void backlog_release(uint64_t stored)
{
    size_t offset = 0;
    backlog.stored = GREATER(backlog.stored, stored);
    while (offset < backlog.frames.size) {
        const struct wire_batch *batch = (const void *)(frame_at(offset) + 1);
        size_t end = offset + frame_span(frame_at(offset));
        if (batch->number > backlog.stored || (backlog.written > offset && backlog.written < end))
            break;
        count_released(offset, end);
        offset = end;
    }
    backlog.written -= LESSER(backlog.written, offset);
    vector_consume(&backlog.frames, offset);
}

bool backlog_is_midway(void)
{
    size_t offset = backlog.written == backlog.frames.size ? backlog.written : 0;
    while (offset < backlog.written)
        offset += frame_span(frame_at(offset));
    return offset != backlog.written;
}
