/* Sums the rows of timed calls by function, and reads percentiles from the sums. */
#include "lib/analysis/distribution.h"

#include "lib/analysis/json_values.h"
#include "lib/symbols/names/names.h"

static uint64_t sum(uint64_t a, uint64_t b)
{
    return amounts_merged(MERGE_SUM, a, b);
}

static uint64_t greater(uint64_t a, uint64_t b)
{
    return amounts_merged(MERGE_MAXIMUM, a, b);
}

/* A row that lost its bucket to an overflow goes where its mean lies. */
static bool add_bucket(struct distribution *to, const struct profile_sample *row,
                       struct timed_stack timed)
{
    if (timed.has_number && timed.number >= CALL_NEVER_RETURNED && timed.number < CALL_LOSS_END) {
        uint64_t *losses = &to->losses[timed.number - CALL_NEVER_RETURNED];
        *losses = sum(*losses, row->count);
        return true;
    }
    if (!row->count)
        return true;
    uint32_t bucket = timed.has_number && timed.number < DURATION_BUCKETS
                          ? (uint32_t)timed.number
                          : duration_bucket(row->amount / row->count & INT64_MAX);
    struct bucket_sum *known = TABLE_INTERN(&to->buckets, &bucket);
    if (!known)
        return false;
    known->calls = sum(known->calls, row->count);
    known->total_ns = sum(known->total_ns, row->amount);
    to->calls = sum(to->calls, row->count);
    to->total_ns = sum(to->total_ns, row->amount);
    return true;
}

static bool add_slowest(struct distribution *to, const struct profile_sample *row,
                        struct timed_stack timed)
{
    to->longest_ns = greater(to->longest_ns, row->amount);
    return !timed.number || ARRAY_PUSH(&to->slowest.list, (struct noted_call){row, timed.rest});
}

static bool add_row(struct distribution *to, const struct profile_sample *row,
                    struct timed_stack timed)
{
    if (row->key.metric == METRIC_LATENCY)
        return add_bucket(to, row, timed);
    if (row->key.metric == METRIC_SLOWEST)
        return add_slowest(to, row, timed);
    return ARRAY_PUSH(&to->running.list, (struct noted_call){row, timed.rest});
}

static int compare_buckets(const void *left, const void *right)
{
    const struct bucket_sum *a = left, *b = right;
    return COMPARE(a->key, b->key);
}

static int compare_amounts(const void *left, const void *right)
{
    const struct noted_call *a = left, *b = right;
    return COMPARE(b->row->amount, a->row->amount);
}

static int compare_sightings(const void *left, const void *right)
{
    const struct noted_call *a = left, *b = right;
    int order = COMPARE(a->row->key.thread, b->row->key.thread);
    return order ? order : compare_amounts(left, right);
}

static int compare_ages(const void *left, const void *right)
{
    const struct noted_call *a = left, *b = right;
    return COMPARE(b->row->count, a->row->count);
}

/* What was last seen of each thread stands. */
static void keep_running(struct noted_calls *calls)
{
    ARRAY_SORT(&calls->list, compare_sightings);
    size_t kept = 0;
    const struct profile_sample *previous = NULL;
    ARRAY_EACH (call, &calls->list) {
        bool is_latest = !previous || previous->key.thread != call->row->key.thread;
        previous = call->row;
        if (is_latest && call->row->count)
            calls->list.items[kept++] = *call;
    }
    calls->list.count = kept;
    ARRAY_SORT(&calls->list, compare_ages);
}

static void finish(struct distribution *distribution)
{
    ARRAY_SORT(&distribution->buckets, compare_buckets);
    ARRAY_SORT(&distribution->slowest.list, compare_amounts);
    keep_running(&distribution->running);
    if (!distribution->buckets.count)
        return;
    /* A selection may have kept the last bucket and not its slowest call. */
    const struct bucket_sum *last = &distribution->buckets.items[distribution->buckets.count - 1];
    if (distribution->longest_ns < bucket_start_ns(last->key))
        distribution->longest_ns = last->total_ns / last->calls;
}

static bool is_empty(const struct distribution *distribution)
{
    uint64_t any = distribution->calls | distribution->running.list.count;
    for (size_t i = 0; i < LENGTH_OF(distribution->losses); i++)
        any |= distribution->losses[i];
    return !any;
}

static void distribution_free(struct distribution *distribution)
{
    table_free(&distribution->buckets);
    ARRAY_FREE(&distribution->slowest.list);
    ARRAY_FREE(&distribution->running.list);
}

static int compare_totals(const void *left, const void *right)
{
    const struct distribution *a = left, *b = right;
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) : COMPARE(a->key, b->key);
}

bool distributions_build(struct distributions *all, const struct profile *profile, const char *only)
{
    ARRAY_EACH (row, &profile->samples) {
        enum metric_id metric = row->key.metric;
        if (metric != METRIC_LATENCY && metric != METRIC_SLOWEST && metric != METRIC_RUNNING)
            continue;
        struct timed_stack timed = timed_stack_read(profile, row->key.stack);
        struct distribution *distribution = TABLE_INTERN(&all->functions, &timed.function);
        if (!distribution || !add_row(distribution, row, timed))
            return false;
    }
    size_t kept = 0;
    ARRAY_EACH (distribution, &all->functions) {
        finish(distribution);
        if (is_empty(distribution) ||
            (only && !name_matches(only, profile_function_name(profile, distribution->key))))
            distribution_free(distribution);
        else
            all->functions.items[kept++] = *distribution;
    }
    all->functions.count = kept;
    ARRAY_SORT(&all->functions, compare_totals);
    return true;
}

void distributions_free(struct distributions *all)
{
    ARRAY_EACH (distribution, &all->functions)
        distribution_free(distribution);
    table_free(&all->functions);
}

/* The bucket's mean, but never further than 2% from anything that the bucket can hold. */
static uint64_t typical_ns(const struct bucket_sum *bucket)
{
    enum { PARTS = 52 };
    uint64_t first = bucket_start_ns(bucket->key), last = bucket_start_ns(bucket->key + 1) - 1;
    uint64_t least = greater(first, last - last / PARTS), most = first + first / PARTS;
    uint64_t mean = greater(bucket->total_ns / bucket->calls, first);
    if (bucket->calls > 1)
        mean = mean < least ? least : mean > most ? most : mean;
    return mean < last ? mean : last;
}

uint64_t distribution_percentile_ns(const struct distribution *distribution, unsigned percent)
{
    uint64_t calls = distribution->calls, seen = 0;
    uint64_t rank = calls / 100 * percent + (calls % 100 * percent + 99) / 100;
    ARRAY_EACH (bucket, &distribution->buckets) {
        seen += bucket->calls;
        if (seen < rank)
            continue;
        uint64_t ns = typical_ns(bucket);
        return rank < calls && ns < distribution->longest_ns ? ns : distribution->longest_ns;
    }
    return 0;
}

static json_t *seconds_or_null(const struct distribution *distribution, uint64_t ns)
{
    return distribution->calls ? json_seconds(ns) : json_null();
}

json_t *distribution_figures(const struct distribution *distribution)
{
    const struct distribution *of = distribution;
    /* clang-format off */
    return json_pack("{so so so so so so}",
        "calls", json_count(of->calls),
        "total_seconds", json_seconds(of->total_ns),
        "p50_seconds", seconds_or_null(of, distribution_percentile_ns(of, 50)),
        "p90_seconds", seconds_or_null(of, distribution_percentile_ns(of, 90)),
        "p99_seconds", seconds_or_null(of, distribution_percentile_ns(of, 99)),
        "max_seconds", seconds_or_null(of, of->longest_ns));
    /* clang-format on */
}
