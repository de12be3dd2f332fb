/* The table of metrics. docs/architecture.md says how to add one. */
#include "common/metrics.h"

#include "wire.h"

#include <stddef.h>

static const struct unit seconds = {
    .name = "seconds",
    .self_field = "self_seconds",
    .total_field = "total_seconds",
    .symbol = "s",
    .decimals = 2,
    .raw_name = "nanoseconds",
    .raw_symbol = "ns",
    .raw_per_unit = 1000000000,
    .is_time = true,
};

static const struct unit times = {
    .name = "count",
    .self_field = "self_count",
    .total_field = "total_count",
    .symbol = "times",
    .raw_name = "count",
    .raw_symbol = "count",
    .raw_per_unit = 1,
};

static const struct unit bytes = {
    .name = "bytes",
    .self_field = "self_bytes",
    .total_field = "total_bytes",
    .symbol = "B",
    .raw_name = "bytes",
    .raw_symbol = "bytes",
    .raw_per_unit = 1,
    .has_prefixes = true,
};

static const struct unit objects = {
    .name = "objects",
    .self_field = "self_objects",
    .total_field = "total_objects",
    .symbol = "objects",
    .raw_name = "count",
    .raw_symbol = "count",
    .raw_per_unit = 1,
};

#define OF_HEAP(pprof)                                                                             \
    .is_of_heap = true, .pprof_name = (pprof),                                                     \
    .how_to_record = "Start with `gprofctl run --heap`, or switch it on in a live process with "   \
                     "`gprofctl set --heap on`."

/* The section keeps it out of the agent's large data, where a fork would copy two more mappings. */
/* clang-format off */
__attribute__((section(".data.rel.ro"))) const struct metric metrics[METRIC_COUNT] = {
    [METRIC_CPU] = {
        "cpu", "CPU time", &seconds, SUBJECT_STACK, MERGE_SUM, .is_cpu_time = true,
    },
    [METRIC_WALL] = {
        "wall", "wall time", &seconds, SUBJECT_STACK, MERGE_SUM, .includes_waiting = true,
        .batch_flag = WIRE_BATCH_WALL,
        .how_to_record = "Start with `gprofctl run --wall`, or switch it on in a live process with "
                         "`gprofctl set --wall on`.",
        .why_unsampled = "Threads probably ended before they were looked at, or the system did not "
                         "let the agent see where they waited. Profile for longer, and see "
                         "gprofctl doctor PID.",
    },
    [METRIC_CALLS] = {"calls", "calls", &times, SUBJECT_ARC, MERGE_SUM, .is_cpu_time = false},
    [METRIC_EXECUTIONS] = {
        "executions", "executions", &times, SUBJECT_LOCATION, MERGE_SUM, .is_cpu_time = false,
    },
    [METRIC_QUEUED] = {
        "queued", "time queued for a CPU", &seconds, SUBJECT_THREAD, MERGE_SUM, .is_always_on = true,
    },
    [METRIC_LATENCY] = {
        "latency", "timed calls", &seconds, SUBJECT_STACK, MERGE_SUM, .is_of_timed_calls = true,
    },
    [METRIC_SLOWEST] = {
        "slowest", "slowest calls", &seconds, SUBJECT_STACK, MERGE_GREATEST_PAIR,
        .is_of_timed_calls = true,
    },
    [METRIC_RUNNING] = {
        "running", "running calls", &times, SUBJECT_STACK, MERGE_GREATEST_PAIR,
        .is_of_timed_calls = true,
    },
    [METRIC_CPU_IN_CALLS] = {
        "cpu_in_calls", "CPU time in timed calls", &seconds, SUBJECT_STACK, MERGE_SUM,
        .is_of_timed_calls = true, .copy_of = &metrics[METRIC_CPU],
    },
    [METRIC_WALL_IN_CALLS] = {
        "wall_in_calls", "wall time in timed calls", &seconds, SUBJECT_STACK, MERGE_SUM,
        .is_of_timed_calls = true, .copy_of = &metrics[METRIC_WALL],
    },
    [METRIC_ALLOC_OBJECTS] = {
        "alloc-objects", "allocation", &objects, SUBJECT_STACK, MERGE_SUM, OF_HEAP("alloc_objects"),
    },
    [METRIC_ALLOC] = {
        "alloc", "allocation", &bytes, SUBJECT_STACK, MERGE_SUM, OF_HEAP("alloc_space"),
    },
    [METRIC_HEAP_OBJECTS] = {
        "heap-objects", "heap in use", &objects, SUBJECT_STACK, MERGE_LEVEL,
        OF_HEAP("inuse_objects"),
    },
    [METRIC_HEAP] = {
        "heap", "heap in use", &bytes, SUBJECT_STACK, MERGE_LEVEL, OF_HEAP("inuse_space"),
    },
    [METRIC_GROWTH_OBJECTS] = {
        "growth-objects", "heap growth", &objects, SUBJECT_STACK, MERGE_CHANGE,
        OF_HEAP("growth_objects"),
    },
    [METRIC_GROWTH] = {
        "growth", "heap growth", &bytes, SUBJECT_STACK, MERGE_CHANGE, OF_HEAP("growth_space"),
    },
};
/* clang-format on */

const struct metric *metric_with_id(uint64_t id)
{
    return id < METRIC_COUNT ? &metrics[id] : NULL;
}

static bool are_equal(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

const struct metric *metric_with_name(const char *name)
{
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++)
        if (are_equal(metric->name, name))
            return metric;
    return NULL;
}

const struct metric *metric_with_subject(enum metric_subject subject)
{
    const struct metric *metric = metrics;
    while (metric->subject != subject)
        metric++;
    return metric;
}

const struct metric *metric_in_calls(const struct metric *original)
{
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++)
        if (metric->copy_of == original)
            return metric;
    return NULL;
}
