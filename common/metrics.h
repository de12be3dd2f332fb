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
};

/* What an amount is kept by, besides its thread and labels. */
enum metric_subject {
    SUBJECT_STACK,    /* any of these can be a report's --metric */
    SUBJECT_ARC,      /* a caller and a callee */
    SUBJECT_LOCATION, /* one address, such as a block's or a function's */
    SUBJECT_THREAD,   /* nothing more */
};

/* How two amounts of one subject become one. */
enum metric_merge { MERGE_SUM, MERGE_MAXIMUM };

struct metric {
    const char *name;  /* for --metric, in JSON, and pprof's sample type */
    const char *title; /* in a sentence */
    const struct unit *unit;
    enum metric_subject subject;
    enum metric_merge merge;
    bool is_cpu_time;      /* it adds up to the threads' user and system time */
    bool includes_waiting; /* it adds up to the threads' lives, and its samples have a state */

    /* Sentences for notes, or NULL. */
    const char *how_to_record; /* when there is none of it */
    const char *why_unsampled; /* in place of the causes that come from the kernel's tick */
};

extern const struct metric metrics[METRIC_COUNT];

/* NULL for one that this release does not know. */
const struct metric *metric_with_id(uint64_t id);
const struct metric *metric_with_name(const char *name);

static inline enum metric_id metric_id_of(const struct metric *metric)
{
    return (enum metric_id)(metric - metrics);
}

/* A sum stops at the largest number. */
static inline uint64_t amounts_merged(enum metric_merge merge, uint64_t a, uint64_t b)
{
    if (merge == MERGE_MAXIMUM)
        return a > b ? a : b;
    return a + b < a ? UINT64_MAX : a + b;
}

#endif
