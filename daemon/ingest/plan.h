/* One batch while its additions are planned, for the files that read its parts. Loop only.
 * Running out of memory gives false, or NO_ID. */
#ifndef DAEMON_INGEST_PLAN_H
#define DAEMON_INGEST_PLAN_H

#include "daemon/ingest/ingest.h"
#include "daemon/ingest/names.h"
#include "daemon/runs/threads.h"

struct label_set {
    uint32_t key; /* its id on the wire */
    uint32_t text;
};

enum { QUEUED_MEASUREMENTS = 8 };

struct measurement {
    struct series_key key;
    const uint64_t *addresses;
    size_t address_count;
    struct amounts amounts;
    struct fingerprint fingerprint;
};

struct measurement_queue {
    struct measurement items[QUEUED_MEASUREMENTS];
    size_t added;
    size_t planned;
};

struct ingest {
    struct stream *stream;
    struct module_map *modules;
    struct ingest_scratch *scratch;
    struct recording *recording;
    struct catalog *catalog;
    struct wire_batch batch;
    int64_t end_ns; /* since the epoch */

    TABLE(struct label_set) labels;
    struct batch_names names;
    struct measurement_queue queue;
    uint32_t last_wire_thread;
    uint32_t last_thread; /* the same in the catalog, or NO_ID */

    struct wire_heap heap; /* or zeros */
    bool has_unknown_parts;
    bool has_timed_calls;
    uint64_t cpu_ns;
    struct user_totals totals;
};

static inline uint64_t interval(int64_t from_ns, int64_t to_ns)
{
    return to_ns > from_ns ? (uint64_t)to_ns - (uint64_t)from_ns : 0;
}

static inline bool is_whole_life(const struct ingest *ingest)
{
    return !ingest->stream->row.batch &&
           (ingest->batch.flags & (WIRE_BATCH_EXIT | WIRE_BATCH_EXEC));
}

static inline uint32_t thread_of(struct ingest *ingest, uint32_t wire_id)
{
    if (ingest->last_thread == NO_ID || wire_id != ingest->last_wire_thread) {
        ingest->last_thread = threads_find(ingest->stream, wire_id);
        ingest->last_wire_thread = wire_id;
    }
    return ingest->last_thread;
}

static inline uint32_t location_of(struct ingest *ingest, uint64_t address)
{
    return catalog_location(ingest->catalog, module_map_translate(ingest->modules, address));
}

static inline bool plan_addition(struct ingest *ingest, struct addition addition)
{
    return addition.series != NO_ID && ARRAY_PUSH(&ingest->scratch->additions, addition);
}

/* For a series that is not a metric's. */
static inline bool plan_sum(struct ingest *ingest, struct series_key key, struct amounts amounts)
{
    return !(amounts.first | amounts.second) ||
           plan_addition(
               ingest, (struct addition){catalog_series(ingest->catalog, key), MERGE_SUM, amounts});
}

static inline bool plan_for_process(struct ingest *ingest, enum series_kind kind, uint32_t subject,
                                    struct amounts amounts)
{
    return !(amounts.first | amounts.second) ||
           plan_sum(ingest, (struct series_key){kind, thread_of(ingest, 0), subject, 0}, amounts);
}

/* measurements.c: `key` is a metric's, and lacks only what the addresses give. The last few are
 * planned only by the second. */
bool plan_measurement(struct ingest *ingest, struct series_key key, const uint64_t *addresses,
                      size_t count, struct amounts amounts);
bool plan_queued_measurements(struct ingest *ingest);

/* counted_calls.c: a WIRE_COUNTED, and the batch's time with counting on or off. */
bool plan_counted_code(struct ingest *ingest, const struct frame *frame);
bool plan_counted_time(struct ingest *ingest);

/* heap_levels.c: a WIRE_HEAP, and the same in a batch that is dropped. */
bool plan_heap(struct ingest *ingest, const struct frame *frame);
bool plan_dropped_heap(struct ingest *ingest);

/* The `detail` of a level's series, given the text of its labels. */
uint32_t level_detail_of(struct ingest *ingest, uint32_t wire_thread, uint32_t labels);

#endif
