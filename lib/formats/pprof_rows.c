/* Lists a profile's samples for pprof, and thins them out for scrapers. */
#include "lib/formats/pprof_rows.h"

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

static struct pprof_row row_of_arc(const struct profile *profile, const struct profile_arc *arc)
{
    uint32_t caller = profile_outer_frame(profile, arc->key.caller)->function;
    uint32_t callee = profile_outer_frame(profile, arc->key.callee)->function;
    return (struct pprof_row){.shape = PPROF_ROW_CALL,
                              .place = arc->key.caller,
                              .function = callee,
                              .thread = arc->key.thread,
                              .labels = arc->key.labels,
                              .type = METRIC_CALLS,
                              .value = caller == callee ? 0 : arc->count};
}

static void compute_shares(struct pprof_rows *rows)
{
    double totals[METRIC_COUNT] = {0};
    ARRAY_EACH (row, &rows->list)
        totals[row->type] += (double)row->value;
    ARRAY_EACH (row, &rows->list)
        row->share = (double)row->value / totals[row->type];
}

bool pprof_rows_gather(struct pprof_rows *rows, const struct profile *profile, bool every_metric)
{
    rows->has_type[profile->metric] = true;
    ARRAY_EACH (function, &profile->functions)
        rows->has_type[METRIC_CALLS] |= function->counted;
    ARRAY_EACH (sample, &profile->samples)
        if ((every_metric || sample->key.metric == profile->metric) &&
            metric_makes_profile(&metrics[sample->key.metric]) &&
            !add_row(rows, row_of_sample(profile, sample)))
            return false;
    ARRAY_EACH (arc, &profile->arcs)
        if (!add_row(rows, row_of_arc(profile, arc)))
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
    return merge_from(rows, limit - METRIC_COUNT, false);
}

void pprof_rows_free(struct pprof_rows *rows)
{
    ARRAY_FREE(&rows->list);
}
