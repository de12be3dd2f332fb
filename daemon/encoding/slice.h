/* A slice: how much each series of one catalog grew in a short stretch of time.
 * Slices of a catalog add up, which is how batches become seconds, seconds become minutes, and a
 * window becomes a profile. One thread uses a slice at a time. */
#ifndef DAEMON_ENCODING_SLICE_H
#define DAEMON_ENCODING_SLICE_H

#include <stdint.h>

#include "common/metrics.h"
#include "lib/base/array.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"

/* What they are depends on the series' kind. */
struct amounts {
    uint64_t first;
    uint64_t second;
};

/* Flags beside the wire's. */
enum {
    /* Only the first release wrote it: counting was limited to functions that it did not record. */
    CONDITION_COUNTED_SOME = 1 << 8,
    CONDITION_HAS_MERGES = 1 << 9,  /* some series is not merged by summing */
    CONDITION_HAS_LEVELS = 1 << 10, /* some series has MERGE_LEVEL */
    CONDITION_HAS_RESIDENT = 1 << 11,
};

/* How the data was taken. In a sum, each is the highest, or all the flags. */
struct conditions {
    uint32_t rate_hz;
    uint32_t tick_hz;        /* 0 unless it was below the rate */
    uint32_t flags;          /* enum wire_batch_flag */
    uint64_t resident_bytes; /* of the whole run, or 0; in a sum, the one that was added last */
};

/* A zeroed one is empty. */
struct slice {
    struct conditions conditions;
    ARRAY(struct amounts) amounts; /* by series */
    ARRAY(uint8_t) merges;         /* by series: enum metric_merge */
    ARRAY(uint32_t) touched;       /* the series that slice_has */
};

void conditions_merge(struct conditions *sum, struct conditions more);

/* Makes room for series below `series_count`, so that slice_add cannot fail. */
bool slice_reserve(struct slice *slice, size_t series_count);

static inline uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return amounts_merged(MERGE_SUM, a, b);
}

/* Signed amounts may come back to zero, and then their way of merging still marks the series. */
static inline bool slice_has(const struct slice *slice, uint32_t series)
{
    struct amounts amounts = slice->amounts.items[series];
    return (amounts.first | amounts.second) || slice->merges.items[series] != MERGE_SUM;
}

static inline bool slice_is_level(const struct slice *slice, uint32_t series)
{
    return slice->merges.items[series] == MERGE_LEVEL;
}

static inline void slice_add(struct slice *slice, uint32_t series, struct amounts more,
                             enum metric_merge merge)
{
    struct amounts *sum = &slice->amounts.items[series];
    if (((more.first | more.second) || merge != MERGE_SUM) && !slice_has(slice, series))
        slice->touched.items[slice->touched.count++] = series;
    if (merge != MERGE_SUM) {
        slice->merges.items[series] = (uint8_t)merge;
        slice->conditions.flags |=
            CONDITION_HAS_MERGES | (merge == MERGE_LEVEL ? CONDITION_HAS_LEVELS : 0);
    }
    amounts_merge_into(merge, &sum->first, &sum->second, more.first, more.second);
}

void slice_keep_only_levels(struct slice *slice);

void slice_encode(struct slice *slice, struct buffer *out);

/* Adds an encoded slice. One that is damaged, or names a series from `series_limit` on, is an
 * ERROR_BAD_FILE and may have been added in part. */
bool slice_add_encoded(struct slice *slice, const void *bytes, size_t size, size_t series_limit,
                       struct error *error);

/* Those of an encoded slice, which need no catalog. */
struct conditions slice_conditions(const void *bytes, size_t size);

/* The first keeps the room for series, and the second readies it for another catalog. */
void slice_clear(struct slice *slice);
void slice_reset(struct slice *slice);

void slice_free(struct slice *slice);

#endif
