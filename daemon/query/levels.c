/* Sums each catalog's levels up to both ends of the window, and imports those that hold there.
 *
 * Catalogs are read newest first, since a statement's successor says when it stops holding. */
#include "daemon/query/levels.h"

#include "daemon/base/limits.h"
#include "daemon/query/location_names.h"
#include "daemon/query/statements.h"
#include "lib/base/cleanup.h"

struct level {
    struct at_ends sums;
    uint32_t statement; /* plus one; 0 for a series that no slice has had */
    uint32_t growth;    /* the series that is added for its growth, or 0 */
};

struct reading {
    struct importer *importer;
    struct view *view;
    const struct scope *scope;
    const struct scope_run *run;
    struct sample_origins *origins;
    struct error *error;
    struct window window;
    struct window searched; /* it reaches back to a statement of each process */
    struct statements statements;
    bool knows_lives;

    /* Of the catalog at hand. */
    int64_t catalog;
    struct catalog_copy copy;
    struct level *levels; /* by series; NULL until it is loaded */
    size_t level_count;
    struct slice slice;
};

static bool add_thread(void *context, const struct thread_row *row)
{
    struct importer *importer = context;
    return importer->threads.count >= MAX_ANSWER_THREADS || importer_know_thread(importer, row);
}

/* A block may be held long after the thread that allocated it has ended. */
static bool learn_lives(struct reading *reading)
{
    bool knew = reading->knows_lives;
    reading->knows_lives = true;
    return knew ||
           (view_threads(reading->view, reading->run->id, (struct window){0, reading->window.to_ns},
                         add_thread, reading->importer) &&
            statements_learn_lives(&reading->statements, reading->importer, reading->scope,
                                   reading->run, reading->window.to_ns));
}

static bool load_catalog(struct reading *reading)
{
    if (!view_read_catalog(reading->view, reading->catalog, &reading->copy, reading->error))
        return false;
    reading->level_count = reading->copy.series.count;
    reading->levels = calloc(reading->level_count + 1, sizeof *reading->levels);
    return (reading->levels && learn_lives(reading)) || error_no_memory(reading->error);
}

/* False for a series that is no level. */
static bool read_text(const struct reading *reading, uint32_t series, struct statement_text *text,
                      struct bytes *labels)
{
    struct series_key key = reading->copy.series.items[series].key;
    const struct pool *texts = &reading->copy.texts;
    if (!series_is_level(key) || key.detail >= texts->entries.count ||
        texts->entries.items[key.detail].size < sizeof *text)
        return false;
    const struct pool_entry *entry = &texts->entries.items[key.detail];
    memcpy(text, entry->bytes, sizeof *text);
    *labels = (struct bytes){entry->bytes + sizeof *text, entry->size - sizeof *text};
    return true;
}

static void add_signed(struct amounts *sum, struct amounts more)
{
    sum->first += more.first;
    sum->second += more.second;
}

static bool add_level(struct reading *reading, uint32_t series, int64_t ns)
{
    struct level *level = &reading->levels[series];
    if (!level->statement) {
        struct statement_text text;
        struct bytes labels;
        uint32_t pid = reading->scope->pid;
        if (!read_text(reading, series, &text, &labels) || (pid && text.pid != pid))
            return true;
        level->statement = statements_intern(&reading->statements, &text) + 1;
        if (!level->statement)
            return error_no_memory(reading->error);
    }
    struct statement *statement = &reading->statements.all.items[level->statement - 1];
    statement->from_ns = earlier(statement->from_ns, ns);

    uint32_t kind = reading->copy.series.items[series].key.kind;
    struct at_ends *sums = kind == SERIES_HEAP_STATE      ? &statement->state
                           : kind == SERIES_HEAP_RESIDENT ? &statement->resident
                                                          : &level->sums;
    add_signed(&sums->end, reading->slice.amounts.items[series]);
    if (ns <= reading->window.from_ns)
        add_signed(&sums->start, reading->slice.amounts.items[series]);
    return true;
}

static bool add_slice(void *context, const struct slice_row *row)
{
    struct reading *reading = context;
    if (!(slice_conditions(row->data.data, row->data.size).flags & CONDITION_HAS_LEVELS))
        return true;
    slice_clear(&reading->slice);
    if ((!reading->levels && !load_catalog(reading)) ||
        !slice_add_encoded(&reading->slice, row->data.data, row->data.size, reading->level_count,
                           reading->error))
        return false;
    ARRAY_EACH (series, &reading->slice.touched)
        if (slice_is_level(&reading->slice, *series) && !add_level(reading, *series, row->to_ns))
            return false;
    return true;
}

/* Gives a series the thread and the labels that an ordinary one would have. */
static bool make_ordinary(struct reading *reading, uint32_t series)
{
    struct catalog_copy *copy = &reading->copy;
    struct statement_text text;
    struct bytes labels;
    if (!read_text(reading, series, &text, &labels))
        return false;
    struct series_key *key = &copy->series.items[series].key;
    key->detail = pool_intern(&copy->texts, labels.data, labels.size);
    key->thread = (uint32_t)copy->threads.count;
    struct catalog_thread thread = {
        {(uint64_t)statements_thread(&reading->statements, &text), text.pid}};
    return key->detail != NO_ID && ARRAY_PUSH(&copy->threads, thread);
}

static bool add_amounts(struct reading *reading, uint32_t series, struct amounts amounts)
{
    if (!slice_reserve(&reading->slice, reading->copy.series.count))
        return false;
    slice_add(&reading->slice, series, amounts, MERGE_LEVEL);
    return true;
}

/* Its count is of the samples at both ends, since each of those adds to its error. */
static bool add_growth(struct reading *reading, uint32_t series, struct at_ends held)
{
    struct series growth = reading->copy.series.items[series];
    growth.key.kind = growth.key.kind == METRIC_HEAP ? METRIC_GROWTH : METRIC_GROWTH_OBJECTS;
    reading->levels[series].growth = (uint32_t)reading->copy.series.count;
    struct amounts amounts = {held.end.first - held.start.first,
                              held.end.second + held.start.second};
    return ARRAY_PUSH(&reading->copy.series, growth) &&
           add_amounts(reading, reading->levels[series].growth, amounts);
}

/* A timeline needs a sample for whatever was held at any moment, if only an empty one. */
static bool choose_series(struct reading *reading, uint32_t series, struct level_origin *origin)
{
    const struct level *level = &reading->levels[series];
    const struct statement *statement = &reading->statements.all.items[level->statement - 1];
    origin->until_ns = statement->until_ns;
    struct at_ends held = level->sums;
    if (origin->until_ns <= reading->window.to_ns)
        held.end = (struct amounts){0};
    if (origin->until_ns <= reading->window.from_ns ||
        !(reading->origins || held.start.first || held.end.first))
        return true;
    return make_ordinary(reading, series) && add_amounts(reading, series, held.end) &&
           (statement->is_abandoned || add_growth(reading, series, held));
}

static bool import_levels(struct reading *reading)
{
    AUTO_FREE struct level_origin *origins = calloc(reading->level_count + 1, sizeof *origins);
    AUTO_FREE uint32_t *samples = calloc(2 * reading->level_count + 1, sizeof *samples);
    if (!origins || !samples || !statements_find_ends(&reading->statements))
        return false;
    slice_clear(&reading->slice);
    for (uint32_t series = 0; series < reading->level_count; series++)
        if (reading->levels[series].statement &&
            series_metric(reading->copy.series.items[series].key) &&
            !choose_series(reading, series, &origins[series]))
            return false;
    const struct buffer *labels = &reading->run->labels;
    reading->importer->takes_levels = true;
    importer_add(reading->importer, &reading->copy, &reading->slice,
                 (struct bytes){labels->data, labels->size}, samples);
    reading->importer->takes_levels = false;
    location_names_add(reading->importer->profile, &reading->copy);
    if (!reading->origins)
        return true;
    for (uint32_t series = 0; series < reading->level_count; series++) {
        uint32_t growth = reading->levels[series].growth;
        origins[series].held = samples[series];
        origins[series].growth = growth ? samples[growth] : 0;
    }
    struct catalog_levels catalog = {reading->catalog, reading->searched, reading->window.from_ns,
                                     reading->level_count, origins};
    return ARRAY_PUSH(&reading->origins->levels, catalog) && TAKE(origins);
}

static bool add_catalog(struct reading *reading)
{
    bool is_added =
        view_slices(reading->view, reading->catalog, reading->searched, true, add_slice, reading) &&
        (!reading->levels || import_levels(reading) || error_no_memory(reading->error));
    free(TAKE(reading->levels));
    catalog_copy_free(&reading->copy);
    slice_reset(&reading->slice);
    return is_added;
}

static bool note_end(void *context, const struct slice_row *row)
{
    *(int64_t *)context = later(*(int64_t *)context, row->to_ns);
    return true;
}

static void plan_search(struct reading *reading, const struct ids *catalogs)
{
    const struct scope_run *run = reading->run;
    int64_t trimmed_ns = view_trimmed_ns(reading->view, run->id), last_ns = 0;
    reading->window = (struct window){later(run->window.from_ns, trimmed_ns),
                                      earlier(run->window.to_ns, reading->scope->now_ns)};
    ARRAY_EACH (catalog, &catalogs->table)
        view_last_slice(reading->view, catalog->key, reading->window.from_ns, note_end, &last_ns);
    int64_t from_ns = last_ns - STATEMENT_REACH_NS;
    reading->searched = (struct window){from_ns > trimmed_ns ? from_ns : REMAINDER_END_NS - 1,
                                        reading->window.to_ns};
}

bool levels_add_run(struct importer *importer, struct view *view, const struct scope *scope,
                    const struct scope_run *run, struct sample_origins *origins,
                    struct error *error)
{
    struct reading reading = {importer, view, scope, run, origins, .error = error};
    AUTO_TABLE struct ids catalogs = {0};
    if (!view_catalogs(view, run->id, &catalogs))
        return error_no_memory(error);
    plan_search(&reading, &catalogs);
    if (reading.window.to_ns < reading.window.from_ns)
        return true;
    bool is_added = true;
    for (size_t i = catalogs.table.count; is_added && i--;) {
        reading.catalog = catalogs.table.items[i].key;
        is_added = add_catalog(&reading);
    }
    statements_describe(&reading.statements, reading.window, &importer->profile->heap);
    statements_free(&reading.statements);
    slice_free(&reading.slice);
    return is_added;
}

void levels_finish(struct profile *profile)
{
    ARRAY_EACH (sample, &profile->samples) {
        if (!merge_is_signed(metrics[sample->key.metric].merge))
            continue;
        if (!sample->amount || (int64_t)sample->count < 0)
            sample->count = 0;
        if (sample->key.metric == METRIC_GROWTH)
            profile->heap.sampled_change += sample->amount;
    }
}
