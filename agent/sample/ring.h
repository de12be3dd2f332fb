/* Samples on their way from one thread's signal handler to the sender. A zeroed ring is empty. */
#ifndef AGENT_SAMPLE_RING_H
#define AGENT_SAMPLE_RING_H

#include "agent/base/sys.h"

enum { RING_WORDS = 1 << 14 };

/* Followed by the labels and then the addresses. */
struct ring_sample {
    uint32_t periods;
    uint32_t period_ns;
    uint16_t label_words;
    uint16_t depth;
    uint16_t whole;
    uint16_t skip; /* not a sample: the next one is at the start of the ring */
};

/* Positions count words and only rise. */
struct ring {
    _Atomic uint64_t written;
    _Atomic uint64_t read;
    _Atomic uint64_t origin; /* a position that lies at words[0] */
    uint64_t words[RING_WORDS];
};

/* Handler: room for a sample with that many words after it, or NULL. */
struct ring_sample *ring_reserve(struct ring *ring, size_t words);

/* Handler: hands over the reserved sample. True if that made the ring more than half full. */
bool ring_commit(struct ring *ring, const struct ring_sample *sample);

/* Sender: how many samples lie before position `end`. */
size_t ring_count(struct ring *ring, uint64_t end);

/* Sender: the oldest of those, which it may change, with room for one address more. */
struct ring_sample *ring_peek(struct ring *ring);
void ring_release(struct ring *ring);

static inline uint64_t *ring_labels(struct ring_sample *sample)
{
    return (uint64_t *)(sample + 1);
}

static inline uintptr_t *ring_addresses(struct ring_sample *sample)
{
    return ring_labels(sample) + sample->label_words;
}

#endif
