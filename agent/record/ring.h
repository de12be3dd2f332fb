/* Records on their way from one thread to the sender. A zeroed ring is empty. */
#ifndef AGENT_RECORD_RING_H
#define AGENT_RECORD_RING_H

#include "agent/base/sys.h"
#include "agent/record/enclosing_calls.h"
#include "common/metrics.h"

enum { RING_WORDS = 1 << 14 };

/* One measurement with a stack. The labels follow it, and then the addresses. */
struct record {
    /* These fill the first word, which is all that padding has. */
    bool is_padding; /* the next record is at the start of the ring */
    bool whole;
    uint16_t label_words;
    uint16_t depth;
    uint16_t metric;

    uint32_t count; /* of samples that it stands for */
    int64_t amount;
    uint64_t detail; /* the source's own, such as a block's address */
    struct enclosing_calls enclosing;
};

/* Positions count words and only rise. */
struct ring {
    _Atomic uint64_t written;
    _Atomic uint64_t read;
    _Atomic uint64_t origin; /* a position that lies at words[0] */
    uint64_t words[RING_WORDS];
};

/* Writer: room for a record with that many words after it, or NULL. */
struct record *ring_reserve(struct ring *ring, size_t words);

/* Writer: hands over the reserved record. True if that made the ring more than half full. */
bool ring_commit(struct ring *ring, const struct record *record);

/* Sender: how many records of a metric lie before position `end`. */
size_t ring_count(struct ring *ring, uint64_t end, enum metric_id metric);

/* Sender: the oldest record before `end`, or NULL. It may be changed, and has room for one address
 * more. */
struct record *ring_peek(struct ring *ring, uint64_t end);
void ring_release(struct ring *ring);

static inline uint64_t *record_labels(struct record *record)
{
    return (uint64_t *)(record + 1);
}

static inline uintptr_t *record_addresses(struct record *record)
{
    return record_labels(record) + record->label_words;
}

#endif
