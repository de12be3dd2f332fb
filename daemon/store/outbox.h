/* History on its way to the store: the parcel being filled, and those that are sealed but not yet
 * written. Loop only. Functions that return bool are false when out of memory. */
#ifndef DAEMON_STORE_OUTBOX_H
#define DAEMON_STORE_OUTBOX_H

#include "daemon/base/limits.h"
#include "daemon/base/timer.h"
#include "daemon/store/parcel.h"

#define COMMIT_DELAY_NS (2 * SECOND)

struct outbox {
    struct progress progress;
    struct parcel *open; /* or NULL */
    struct parcels sealed;
    size_t sealed_size;
    /* A query has sealed data without the numbers of the batches that it came in. */
    bool lacks_batch_numbers;

    /* Whoever does the writing sets these up. */
    struct timer commit_timer;
    char failure[256]; /* why the last write failed, or "" */
};

/* The open parcel, which will be stored soon. NULL when out of memory. */
struct parcel *outbox_parcel(struct outbox *outbox);

void outbox_commit_within(struct outbox *outbox, int64_t delay_ns);

/* There must be an open parcel. */
bool outbox_seal(struct outbox *outbox);

/* For a query: all the parcels that the store may lack. */
bool outbox_snapshot(struct outbox *outbox, struct parcels *parcels);

/* Call once this many of the sealed parcels are written. */
void outbox_drop(struct outbox *outbox, size_t count);

void outbox_free(struct outbox *outbox);

/* Bytes of memory, roughly. */
static inline size_t outbox_size(const struct outbox *outbox)
{
    return outbox->sealed_size + (outbox->open ? outbox->open->size : 0);
}

/* Then changes stay in their runs, where each overwrites the last and memory does not grow. */
static inline bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->sealed_size >= MAX_UNSTORED_SIZE;
}

#endif
