/* Lists a profile's samples for pprof, and thins them out for scrapers. */
#include "lib/formats/pprof_rows.h"

#include "lib/formats/pprof.h"
#include "lib/profile/amounts.h"

struct merged_row {
    struct merged_key {
        uint32_t function;
        uint32_t type;
    } key;
    uint64_t value;
    double share;
};

static bool add_row(struct pprof_rows *rows, struct pprof_row row)
{
    if (!row.value)
        return true;
    rows->has_type[row.type] = true;
    return ARRAY_PUSH(&rows->list, row);
}

static struct pprof_row row_of_sample(const struct profile *profile,
                                      const struct profile_sample *sample)
{
    uint32_t leaf = profile->stacks.items[sample->key.stack].key.location;
    return (struct pprof_row){.shape = PPROF_ROW_STACK,
                              .place = sample->key.stack,
                              .function = profile_outer_frame(profile, leaf)->function,
                              .thread = sample->key.thread,
                              .labels = sample->key.labels,
                              .type = sample->key.metric,
                              .value = sample->amount};
}

static enum metric_id type_of_arcs(void)
{
    return metric_id_of(metric_with_subject(SUBJECT_ARC));
}

static struct pprof_row row_of_arc(const struct profile *profile, const struct profile_arc *arc)
{
    uint32_t caller = profile_outer_frame(profile, arc->key.caller)->function;
    uint32_t callee = profile_outer_frame(profile, arc->key.callee)->function;
    return (struct pprof_row){.shape = PPROF_ROW_CALL,
                              .place = arc->key.caller,
                              .function = callee,
                              .thread = arc->key.thread,
                              .labels = arc->key.labels,
                              .type = type_of_arcs(),
                              .value = caller == callee ? 0 : arc->count};
}

static void compute_shares(struct pprof_rows *rows)
{
    double totals[METRIC_COUNT] = {0};
    ARRAY_EACH (row, &rows->list)
        totals[row->type] += (double)amount_size(row->value);
    ARRAY_EACH (row, &rows->list)
        row->share = (double)amount_size(row->value) / totals[row->type];
}

/* Go's four types for the heap always come together. Growth is there only when it is asked for. */
static bool is_wanted(const struct profile *profile, uint32_t type, bool every_metric)
{
    const struct metric *chosen = profile_metric(profile);
    if (metrics[type].merge == MERGE_CHANGE)
        return chosen->merge == MERGE_CHANGE;
    if (metrics[type].is_of_heap)
        return chosen->is_of_heap || (every_metric && profile->heap.interval);
    return every_metric || type == profile->metric ||
           (metrics[type].subject == SUBJECT_ARC && !chosen->is_of_heap);
}

bool pprof_rows_gather(struct pprof_rows *rows, const struct profile *profile, bool every_metric)
{
    for (uint32_t type = 0; type < METRIC_COUNT; type++)
        rows->has_type[type] = type == profile->metric ||
                               (metrics[type].is_of_heap && is_wanted(profile, type, every_metric));
    bool wants_calls = is_wanted(profile, type_of_arcs(), every_metric);
    ARRAY_EACH (function, &profile->functions)
        rows->has_type[type_of_arcs()] |= function->counted && wants_calls;
    ARRAY_EACH (sample, &profile->samples)
        if (is_wanted(profile, sample->key.metric, every_metric) &&
            metric_makes_profile(&metrics[sample->key.metric]) &&
            !add_row(rows, row_of_sample(profile, sample)))
            return false;
    ARRAY_EACH (arc, &profile->arcs)
        if (wants_calls && !add_row(rows, row_of_arc(profile, arc)))
            return false;
    compute_shares(rows);
    return true;
}

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct pprof_row *a = left, *b = right;
    return COMPARE(b->share, a->share);
}

static void sort_from(struct pprof_rows *rows, size_t start)
{
    qsort(rows->list.items + start, rows->list.count - start, sizeof *rows->list.items,
          compare_heaviest_first);
}

/* Replaces the rows from `start` on by one for each type, and for each leaf if `keep_leaves`. */
static bool merge_from(struct pprof_rows *rows, size_t start, bool keep_leaves)
{
    AUTO_TABLE TABLE(struct merged_row) merged = {0};
    for (size_t i = start; i < rows->list.count; i++) {
        const struct pprof_row *row = &rows->list.items[i];
        struct merged_key key = {keep_leaves ? row->function : NO_ID, row->type};
        struct merged_row *sum = TABLE_INTERN(&merged, &key);
        if (!sum)
            return false;
        sum->value += row->value;
        sum->share += row->share;
    }
    rows->list.count = start;
    ARRAY_EACH (sum, &merged)
        rows->list.items[rows->list.count++] = (struct pprof_row){.shape = PPROF_ROW_OVERFLOW,
                                                                  .function = sum->key.function,
                                                                  .thread = NO_ID,
                                                                  .type = sum->key.type,
                                                                  .value = sum->value,
                                                                  .share = sum->share};
    return true;
}

static size_t type_count(const struct pprof_rows *rows)
{
    size_t count = 0;
    for (uint32_t type = 0; type < METRIC_COUNT; type++)
        count += rows->has_type[type];
    return count;
}

bool pprof_rows_thin(struct pprof_rows *rows, size_t limit)
{
    if (rows->list.count <= limit)
        return true;
    rows->thinned = true;
    size_t kept_whole = limit / 4 * 3;
    sort_from(rows, 0);
    if (!merge_from(rows, kept_whole, true))
        return false;
    if (rows->list.count <= limit)
        return true;
    sort_from(rows, kept_whole);
    return merge_from(rows, limit - type_count(rows), false);
}

void pprof_put_growth_for_heap(struct profile *profile)
{
    ARRAY_EACH (sample, &profile->samples) {
        enum metric_merge merge = metrics[sample->key.metric].merge;
        if (merge == MERGE_LEVEL)
            sample->amount = 0;
        else if (merge == MERGE_CHANGE)
            sample->key.metric =
                sample->key.metric == METRIC_GROWTH ? METRIC_HEAP : METRIC_HEAP_OBJECTS;
    }
}

void pprof_rows_free(struct pprof_rows *rows)
{
    ARRAY_FREE(&rows->list);
}
