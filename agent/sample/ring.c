/* A ring with one writer, the signal handler, and one reader, the sender. */
#include "agent/sample/ring.h"

enum { HEADER_WORDS = sizeof(struct ring_sample) / sizeof(uint64_t) };

static size_t offset_of(const struct ring *ring, uint64_t position)
{
    return (position - ring->origin) % RING_WORDS;
}

static struct ring_sample *sample_at(struct ring *ring, uint64_t position)
{
    return (struct ring_sample *)&ring->words[offset_of(ring, position)];
}

/* With the spare word. Even, so that a header always fits before the end. */
static size_t span_of(size_t words)
{
    return (HEADER_WORDS + words + 2) & ~(size_t)1;
}

struct ring_sample *ring_reserve(struct ring *ring, size_t words)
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
        sample_at(ring, written)->skip = true;
        ring->written = written + skipped;
    }
    struct ring_sample *sample = sample_at(ring, written + skipped);
    *sample = (struct ring_sample){0};
    return sample;
}

bool ring_commit(struct ring *ring, const struct ring_sample *sample)
{
    ring->written += span_of((size_t)sample->label_words + sample->depth);
    return ring->written - ring->read > RING_WORDS / 2;
}

static size_t span_at(struct ring *ring, uint64_t position)
{
    const struct ring_sample *sample = sample_at(ring, position);
    return sample->skip ? RING_WORDS - offset_of(ring, position)
                        : span_of((size_t)sample->label_words + sample->depth);
}

size_t ring_count(struct ring *ring, uint64_t end)
{
    size_t count = 0;
    for (uint64_t position = ring->read; position < end; position += span_at(ring, position))
        count += !sample_at(ring, position)->skip;
    return count;
}

struct ring_sample *ring_peek(struct ring *ring)
{
    if (sample_at(ring, ring->read)->skip)
        ring_release(ring);
    return sample_at(ring, ring->read);
}

void ring_release(struct ring *ring)
{
    ring->read += span_at(ring, ring->read);
}
