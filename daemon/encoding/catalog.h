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
        uint32_t flags; /* enum wire_module_flag */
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

/* Stored, so never renumbered. Each says what `subject` and `detail` are, then the two amounts. */
enum series_kind {
    SERIES_CPU = 0,      /* a node, a label set in texts: nanoseconds, samples */
    SERIES_WALL = 1,     /* the same */
    SERIES_ARC = 2,      /* the caller's location, the callee's: calls */
    SERIES_BLOCK = 3,    /* a location: executions */
    SERIES_TIME = 4,     /* user nanoseconds, system nanoseconds */
    SERIES_LOST = 5,     /* samples, calls */
    SERIES_COUNTING = 6, /* a choice in texts: nanoseconds with it counted, and with none */
    SERIES_NOTE = 7,     /* a sentence in texts: times said */
};

/* Something that is measured again and again. */
struct series {
    struct series_key {
        uint32_t kind;
        uint32_t thread;
        uint32_t subject;
        uint32_t detail;
    } key;
};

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
                        const char *build_id, uint32_t flags);
uint32_t catalog_location(struct catalog *catalog, uint64_t address);
uint32_t catalog_thread(struct catalog *catalog, uint64_t id, uint32_t pid);
uint32_t catalog_series(struct catalog *catalog, struct series_key key);

/* The node of a stack, given leaf first. Past MAX_CATALOG_SIZE it keeps only its leaf. */
uint32_t catalog_stack(struct catalog *catalog, const uint64_t *addresses, size_t depth);

/* Bytes of memory, roughly. */
size_t catalog_size(const struct catalog *catalog);

void catalog_free(struct catalog *catalog);

#endif
