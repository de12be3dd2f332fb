/* Every kind of measurement, as a row of one table. The wire, the store, the analyses, the
 * renderers, the exports and the pages read the row. Safe everywhere, the agent included. */
#ifndef COMMON_METRICS_H
#define COMMON_METRICS_H

#include <stdbool.h>
#include <stdint.h>

/* On the wire, in the store and in saved files, so never renumbered. */
enum metric_id {
    METRIC_CPU = 0,
    METRIC_WALL = 1,
    METRIC_CALLS = 2,
    METRIC_EXECUTIONS = 3,
    METRIC_QUEUED = 4,
    METRIC_LATENCY = 5,
    METRIC_SLOWEST = 6,
    METRIC_RUNNING = 7,
    METRIC_CPU_IN_CALLS = 8,
    METRIC_WALL_IN_CALLS = 9,
    METRIC_ALLOC_OBJECTS = 10, /* these four are in the order of Go's heap profiles */
    METRIC_ALLOC = 11,
    METRIC_HEAP_OBJECTS = 12,
    METRIC_HEAP = 13,
    METRIC_GROWTH_OBJECTS = 14,
    METRIC_GROWTH = 15,
    METRIC_COUNT,

    /* The first release knows only those below this, and fails on others in the old places. */
    FIRST_ADDED_METRIC = 4,
};

/* Amounts are whole numbers of a raw unit, and are shown in a larger one. */
struct unit {
    const char *name; /* in JSON and over columns, like the next two */
    const char *self_field;
    const char *total_field;
    const char *symbol;
    int decimals;
    const char *raw_name; /* as pprof has it */
    const char *raw_symbol;
    uint64_t raw_per_unit;
    bool is_time;
    bool has_prefixes; /* each figure is shown with its own, as in 1.5 MB */
};

/* What an amount is kept by, besides its thread and labels. */
enum metric_subject {
    SUBJECT_STACK,
    SUBJECT_ARC,      /* a caller and a callee */
    SUBJECT_LOCATION, /* one address, such as a block's or a function's */
    SUBJECT_THREAD,   /* nothing more */
};

/* How two amounts of one subject become one. */
enum metric_merge {
    MERGE_SUM,
    MERGE_MAXIMUM,
    MERGE_GREATEST_PAIR, /* the greater amount, and with it its count, which is then no count */

    /* The rest are sums of signed numbers, in two's complement. */
    MERGE_LEVEL,  /* history has its changes, and a report its value at the end of the window */
    MERGE_CHANGE, /* the difference between a level's values at the ends of the window */
};

static inline bool merge_is_signed(enum metric_merge merge)
{
    return merge >= MERGE_LEVEL;
}

struct metric {
    const char *name;  /* for --metric, and in JSON */
    const char *title; /* in a sentence */
    const struct unit *unit;
    enum metric_subject subject;
    enum metric_merge merge;
    bool is_cpu_time;       /* it adds up to the threads' user and system time */
    bool includes_waiting;  /* it adds up to the threads' lives, and its samples have a state */
    bool is_always_on;      /* so a daemon that cannot keep it is not worth a note */
    bool is_of_timed_calls; /* its stacks and counts are as common/durations.h says */
    const struct metric *copy_of; /* whose samples inside timed calls it repeats, or NULL */
    uint32_t batch_flag;          /* that says that it is switched on, or 0 */

    bool is_of_heap;
    const char *pprof_name; /* its sample type, if that is not its name */

    /* Sentences for notes, or NULL. */
    const char *how_to_record; /* when there is none of it */
    const char *why_unsampled; /* in place of the causes that come from the kernel's tick */
};

extern const struct metric metrics[METRIC_COUNT];

/* NULL for one that this release does not know. */
const struct metric *metric_with_id(uint64_t id);
const struct metric *metric_with_name(const char *name);

/* The first that is kept by that subject. */
const struct metric *metric_with_subject(enum metric_subject subject);

/* The one that is a `copy_of` it, or NULL. */
const struct metric *metric_in_calls(const struct metric *original);

static inline enum metric_id metric_id_of(const struct metric *metric)
{
    return (enum metric_id)(metric - metrics);
}

/* Whether it can be a report's --metric. */
static inline bool metric_makes_profile(const struct metric *metric)
{
    return metric->subject == SUBJECT_STACK && !metric->is_of_timed_calls;
}

/* Whether it counts the objects of a metric in bytes, and so is listed after the main ones. */
static inline bool metric_is_variant(const struct metric *metric)
{
    return metric->is_of_heap && !metric->unit->has_prefixes;
}

/* An unsigned sum stops at the largest number. */
static inline uint64_t amounts_merged(enum metric_merge merge, uint64_t a, uint64_t b)
{
    if (merge == MERGE_MAXIMUM || merge == MERGE_GREATEST_PAIR)
        return a > b ? a : b;
    return a + b < a && !merge_is_signed(merge) ? UINT64_MAX : a + b;
}

/* Merges an amount and its count of samples into another such pair. */
static inline void amounts_merge_into(enum metric_merge merge, uint64_t *amount, uint64_t *count,
                                      uint64_t more, uint64_t more_count)
{
    if (merge != MERGE_GREATEST_PAIR)
        *count = amounts_merged(merge_is_signed(merge) ? merge : MERGE_SUM, *count, more_count);
    else if (more >= *amount)
        *count = more_count;
    *amount = amounts_merged(merge, *amount, more);
}

#endif
