/* Reads the frames of include/wire.h from bytes that nobody vouches for. Any thread may call. */
#ifndef DAEMON_INGEST_FRAMES_H
#define DAEMON_INGEST_FRAMES_H

#include "common/metrics.h"
#include "lib/base/error.h"
#include "lib/base/reader.h"
#include "wire.h"

/* Points into the bytes that it was read from, which must be aligned to WIRE_ALIGNMENT. */
struct frame {
    uint16_t type;
    const void *fixed;
    size_t fixed_size;
    struct reader tail;
};

/* The bytes that a frame takes, with its header and padding. */
static inline size_t frame_span(const struct wire_frame *header)
{
    return sizeof *header +
           ((size_t)header->size + WIRE_ALIGNMENT - 1) / WIRE_ALIGNMENT * WIRE_ALIGNMENT;
}

/* False at the end, or when what is left is not a frame, which marks the reader. */
static inline bool frame_next(struct reader *in, struct frame *frame)
{
    const struct wire_frame *header = in->left ? reader_take(in, sizeof *header) : NULL;
    if (!header)
        return false;
    in->failed = header->fixed_size > header->size || header->fixed_size % WIRE_ALIGNMENT;
    const char *body = reader_take(in, frame_span(header) - sizeof *header);
    if (body)
        *frame =
            (struct frame){header->type, body, header->fixed_size,
                           reader_of(body + header->fixed_size, header->size - header->fixed_size)};
    return body;
}

/* Copies out a frame's structure. What an older peer did not send is zero. */
static inline void frame_structure(const struct frame *frame, void *out, size_t size)
{
    if (frame->fixed_size >= size) {
        memcpy(out, frame->fixed, size);
    } else {
        memset(out, 0, size);
        memcpy(out, frame->fixed, frame->fixed_size);
    }
}

/* Only a stack may have more. */
static inline size_t fewest_addresses(const struct metric *metric)
{
    return metric->subject == SUBJECT_ARC ? 2 : metric->subject != SUBJECT_THREAD;
}

/* For WIRE_ARCS and WIRE_BLOCKS, whose records are each a subject's addresses and then a count. */
static inline const struct metric *frame_counts_metric(const struct frame *frame)
{
    return metric_with_subject(frame->type == WIRE_ARCS ? SUBJECT_ARC : SUBJECT_LOCATION);
}

struct hello {
    struct wire_hello fixed;
    const char *name, *executable, *labels, *cgroup;
};

bool frame_read_hello(struct frame frame, struct hello *hello, struct error *error);

struct module_frame {
    struct wire_module fixed;
    const char *path;
    const void *image;
};

bool frame_read_module(struct frame frame, struct module_frame *module, struct error *error);

/* Checks a whole batch, so that nothing is wrong with it by the time any of it is applied. */
bool frame_read_batch(struct frame frame, struct wire_batch *batch, struct error *error);

#endif
