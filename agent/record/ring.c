/* A ring with one writer, its thread, and one reader, the sender. */
#include "agent/record/ring.h"

enum { HEADER_WORDS = sizeof(struct record) / sizeof(uint64_t) };

static size_t offset_of(const struct ring *ring, uint64_t position)
{
    return (position - ring->origin) % RING_WORDS;
}

static struct record *record_at(struct ring *ring, uint64_t position)
{
    return (struct record *)&ring->words[offset_of(ring, position)];
}

/* A record's size in words, with a spare one for the marker that the sender may append. */
static size_t span_of(size_t words)
{
    return HEADER_WORDS + words + 1;
}

struct record *ring_reserve(struct ring *ring, size_t words)
{
    uint64_t written = ring->written, used = written - ring->read;

    /* An empty ring starts over, so that only the pages that a burst needs become resident. */
    if (!used)
        ring->origin = written;

    size_t before_end = RING_WORDS - offset_of(ring, written);
    size_t skipped = before_end < span_of(words) ? before_end : 0;
    if (used + skipped + span_of(words) > RING_WORDS)
        return NULL;
    if (skipped) {
        record_at(ring, written)->is_padding = true;
        ring->written = written + skipped;
    }
    struct record *record = record_at(ring, written + skipped);
    *record = (struct record){0};
    return record;
}

bool ring_commit(struct ring *ring, const struct record *record)
{
    ring->written += span_of((size_t)record->label_words + record->depth);
    return ring->written - ring->read > RING_WORDS / 2;
}

static size_t span_at(struct ring *ring, uint64_t position)
{
    const struct record *record = record_at(ring, position);
    return record->is_padding ? RING_WORDS - offset_of(ring, position)
                              : span_of((size_t)record->label_words + record->depth);
}

size_t ring_count(struct ring *ring, uint64_t end, enum metric_id metric)
{
    size_t count = 0;
    for (uint64_t position = ring->read; position < end; position += span_at(ring, position)) {
        const struct record *record = record_at(ring, position);
        count += !record->is_padding && record->metric == metric;
    }
    return count;
}

struct record *ring_peek(struct ring *ring, uint64_t end)
{
    if (ring->read < end && record_at(ring, ring->read)->is_padding)
        ring_release(ring);
    return ring->read < end ? record_at(ring, ring->read) : NULL;
}

void ring_release(struct ring *ring)
{
    ring->read += span_at(ring, ring->read);
}
