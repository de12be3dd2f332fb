/* The dictionary that a run's slices refer to: every module, address, stack, thread and series that
 * it has shown in the last few hours, each written once.
 *
 * A catalog only grows, and is stored as chunks that each hold what is new. When it is old or large
 * the run starts another, so memory does not grow with uptime. Only the loop's thread uses one:
 * queries read the chunks, into a catalog_copy. Functions that return an id return NO_ID when out
 * of memory. */
#ifndef DAEMON_ENCODING_CATALOG_H
#define DAEMON_ENCODING_CATALOG_H

#include "daemon/encoding/memo.h"
#include "daemon/encoding/tree.h"
#include "lib/base/buffer.h"

struct catalog_module {
    struct catalog_module_key {
        struct module_key file;
        uint32_t path; /* in texts, like the next */
        uint32_t build_id;
        uint16_t flags; /* enum wire_module_flag */
        uint16_t kind;  /* enum module_kind */
    } key;
};

/* As on the wire, but with the position in `modules`, plus one, above the offset. */
struct catalog_location {
    uint64_t key;
};

struct catalog_thread {
    struct catalog_thread_key {
        uint64_t id; /* of a thread_row, or 0 for a process as a whole */
        uint64_t pid;
    } key;
};

/* A series' kind is an enum metric_id, or one of these. Stored, so never renumbered. Each says what
 * `subject` is, then the two amounts. */
enum series_kind {
    FIRST_OTHER_SERIES = 64,
    SERIES_TIME = 64,     /* nothing: user nanoseconds, system nanoseconds */
    SERIES_LOST = 65,     /* nothing: samples, calls */
    SERIES_COUNTING = 66, /* a choice in texts: nanoseconds with it counted, and with none */
    SERIES_NOTE = 67,     /* a sentence in texts: times said */
    SERIES_NAME = 76,     /* a location, whose name in texts is the `detail`: it is in no slice */

    /* Levels, whose `detail` is a statement_text. A statement is whole while the first amount of
     * its state is above 0: its beginning adds 1, and each gap takes 1 off. */
    SERIES_HEAP_STATE = 72,    /* nothing: that amount, and when sampling stopped */
    SERIES_HEAP_RESIDENT = 73, /* nothing: the two changes of a wire_heap */

    SERIES_COUNTED_CODE = 80, /* a location, and wire_counted_ranges in texts: times said */
};

/* Something that is measured again and again. A metric's amounts are its own and a number of
 * samples. Its `subject` and `detail` are, for a stack, a node and a label set in texts; for an
 * arc, the caller's location and the callee's; for a location, that; and otherwise 0. */
struct series {
    struct series_key {
        uint32_t kind;
        uint32_t thread;
        uint32_t subject;
        uint32_t detail;
    } key;
};

/* NULL for any other kind, and for a metric that a later release stored. */
static inline const struct metric *series_metric(struct series_key key)
{
    _Static_assert((int)METRIC_COUNT <= FIRST_OTHER_SERIES, "a metric's id is its series' kind");
    return key.kind < METRIC_COUNT ? &metrics[key.kind] : NULL;
}

/* A catalog has a module of this key if it names locations that earlier ones may lack names for. */
#define LATE_NAMES_KEY ((struct module_key){"late names"})

static inline bool series_is_level(struct series_key key)
{
    return key.kind == METRIC_HEAP || key.kind == METRIC_HEAP_OBJECTS ||
           key.kind == SERIES_HEAP_STATE || key.kind == SERIES_HEAP_RESIDENT;
}

struct catalog_counts {
    size_t texts, modules, locations, nodes, threads, series;
};

/* A zeroed one is empty. */
struct catalog {
    struct pool texts;
    TABLE(struct catalog_module) modules;
    TABLE(struct catalog_location) locations;
    struct tree tree;
    TABLE(struct catalog_thread) threads;
    TABLE(struct series) series;

    struct memo memo;
    size_t text_size;
    struct catalog_counts written;
};

uint32_t catalog_text(struct catalog *catalog, const void *bytes, size_t size);
uint32_t catalog_module(struct catalog *catalog, const struct module_key *file, const char *path,
                        const char *build_id, uint16_t flags, uint16_t kind);
uint32_t catalog_location(struct catalog *catalog, uint64_t address);
uint32_t catalog_thread(struct catalog *catalog, uint64_t id, uint32_t pid);
uint32_t catalog_series(struct catalog *catalog, struct series_key key);

/* The node of a stack, given leaf first. Past MAX_CATALOG_SIZE it keeps only its leaf. */
uint32_t catalog_stack(struct catalog *catalog, const uint64_t *addresses, size_t depth);

/* Bytes of memory, roughly. */
size_t catalog_size(const struct catalog *catalog);

void catalog_free(struct catalog *catalog);

#endif
