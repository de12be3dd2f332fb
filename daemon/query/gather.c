/* Walks runs, catalogs and slices, works out the stretch that they really cover, and adds the notes
 * that a reader needs to trust the numbers. */
#include "daemon/query/gather.h"

#include "daemon/base/limits.h"
#include "daemon/query/counted_time.h"
#include "daemon/query/import.h"
#include "daemon/query/levels.h"
#include "daemon/query/location_names.h"
#include "daemon/query/resident.h"
#include "daemon/store/rollup.h"
#include "lib/base/cleanup.h"
#include "lib/base/timestamp.h"
#include "lib/profile/notes.h"

/* The edges of the newest slices are off by up to this much, which is not worth a word. */
#define FRESH_SLACK_NS (1500 * MILLISECOND)

/* Some code is never named, and must not cost each query the rest of history. */
enum { MAX_CATALOGS_FOR_NAMES = 8 };

struct gather {
    struct view *view;
    const struct scope *scope;
    struct importer importer;
    struct sample_origins *origins; /* or NULL */
    struct error *error;
    struct conditions conditions;
    struct window covered;
    int64_t earliest_ns;     /* where the earliest slice begins, which may be before that */
    struct window asked;     /* the part of the window that the runs have history for */
    int64_t cut_end_ns;      /* of the last slice that lies across the window's end, or 0 */
    struct window kept;      /* the stretch that the runs have history for */
    struct window extent;    /* of the slices of the run at hand that are in its window */
    int64_t left_out_end_ns; /* of its last slice before those, if they overlap */
    bool lacks_names;
    size_t catalogs_for_names; /* of the run at hand, read for nothing else */

    /* Of the catalog at hand. */
    int64_t catalog;
    bool is_loaded;
    struct catalog_copy copy;
    struct slice sum;
};

static bool load_catalog(struct gather *gather)
{
    bool was_loaded = gather->is_loaded;
    gather->is_loaded = true;
    return was_loaded ||
           view_read_catalog(gather->view, gather->catalog, &gather->copy, gather->error);
}

static bool add_slice(void *context, const struct slice_row *row)
{
    struct gather *gather = context;
    return load_catalog(gather) && slice_add_encoded(&gather->sum, row->data.data, row->data.size,
                                                     gather->copy.series.count, gather->error);
}

static bool check_size(const struct importer *importer, struct error *error)
{
    const struct profile *profile = importer->profile;
    if (profile->failed)
        return error_no_memory(error);
    size_t entries = importer->stacks.nodes.count + profile->samples.count + profile->arcs.count +
                     profile->blocks.count + profile->counted_code.count;
    return entries <= MAX_ANSWER_ENTRIES ||
           error_set(error, ERROR_LIMIT,
                     "this profile has over %d different frames and calls: choose a shorter window",
                     MAX_ANSWER_ENTRIES);
}

/* A JIT compiler's map may have been written long after the window. */
static bool has_wanted_names(struct gather *gather)
{
    if (!gather->lacks_names || gather->is_loaded ||
        gather->catalogs_for_names > MAX_CATALOGS_FOR_NAMES ||
        !view_has_module(gather->view, gather->catalog, &LATE_NAMES_KEY))
        return false;
    if (++gather->catalogs_for_names <= MAX_CATALOGS_FOR_NAMES)
        return true;
    profile_note(gather->importer.profile,
                 "Some generated code is [unknown], and may have been named much later than this "
                 "window, where names were not looked for. A later --to includes them.");
    return false;
}

static void add_names(struct gather *gather)
{
    location_names_add(gather->importer.profile, &gather->copy);
    gather->lacks_names = location_names_are_missing(gather->importer.profile);
}

/* Even a window with no slices shows the modules of the run's last catalog. */
static bool add_catalog(struct gather *gather, const struct scope_run *run, bool wants_modules)
{
    struct profile *profile = gather->importer.profile;
    bool is_read =
        view_slices(gather->view, gather->catalog, run->window, true, add_slice, gather) &&
        (!(wants_modules || has_wanted_names(gather)) || load_catalog(gather));
    if (is_read && gather->is_loaded) {
        uint32_t *samples = gather->origins
                                ? origins_add_catalog(gather->origins, gather->catalog, run->window,
                                                      gather->copy.series.count)
                                : NULL;
        profile->failed |= gather->origins && !samples;
        importer_add(&gather->importer, &gather->copy, &gather->sum,
                     (struct bytes){run->labels.data, run->labels.size}, samples);
        add_names(gather);
        conditions_merge(&gather->conditions, gather->sum.conditions);
    }
    gather->is_loaded = false;
    catalog_copy_free(&gather->copy);
    slice_reset(&gather->sum);
    if (!is_read && strcmp(gather->error->code, ERROR_BAD_FILE) != 0)
        return false;
    if (!is_read)
        profile_note(profile, HISTORY_DAMAGED_NOTE "@%lld is damaged, and is left out.",
                     (long long)run->id);
    return check_size(&gather->importer, gather->error);
}

static bool note_extent(void *context, const struct slice_row *row)
{
    struct gather *gather = context;
    gather->extent = window_spanning(gather->extent, (struct window){row->from_ns, row->to_ns});
    return true;
}

static bool note_cut_slice(void *context, const struct slice_row *row)
{
    struct gather *gather = context;
    if (row->from_ns < gather->asked.to_ns)
        gather->cut_end_ns = later(gather->cut_end_ns, row->to_ns);
    return true;
}

static bool note_left_out_slice(void *context, const struct slice_row *row)
{
    struct gather *gather = context;
    gather->left_out_end_ns = later(gather->left_out_end_ns, row->to_ns);
    return true;
}

/* The batches of several processes overlap, and so do their slices. The start that a report states
 * must not select the slice before its first. */
static struct window after_left_out_slices(struct gather *gather, struct window covered,
                                           const struct scope_run *run, const struct ids *catalogs)
{
    struct window before = {covered.from_ns, run->window.from_ns};
    gather->earliest_ns = earlier(gather->earliest_ns, covered.from_ns);
    gather->left_out_end_ns = covered.from_ns;
    if (before.from_ns < before.to_ns)
        ARRAY_EACH (catalog, &catalogs->table)
            view_slices(gather->view, catalog->key, before, false, note_left_out_slice, gather);
    return (struct window){gather->left_out_end_ns, covered.to_ns};
}

/* A slice that the window's start cuts is in it, and one that its end cuts is not. */
static struct window find_covered(struct gather *gather, const struct scope_run *run,
                                  const struct ids *catalogs)
{
    int64_t trimmed_ns = view_trimmed_ns(gather->view, run->id), next_ns = FOREVER;
    struct window kept =
        window_overlap(run->life, (struct window){trimmed_ns, gather->scope->now_ns});
    gather->kept = window_spanning(gather->kept, kept);
    if (trimmed_ns > run->window.from_ns)
        profile_note(gather->importer.profile,
                     HISTORY_DELETED_NOTE "%s has been deleted, for --retention or --max-disk.",
                     time_format_zoned(trimmed_ns).text);
    gather->extent = NO_WINDOW;
    ARRAY_EACH (catalog, &catalogs->table) {
        view_slices(gather->view, catalog->key, run->window, false, note_extent, gather);
        if (run->window.to_ns != FOREVER)
            next_ns =
                earlier(next_ns, view_next_slice_ns(gather->view, catalog->key, run->window.to_ns));
    }
    struct window asked = window_overlap(run->window, kept);
    gather->asked = window_spanning(gather->asked, asked);
    if (next_ns < asked.to_ns)
        ARRAY_EACH (catalog, &catalogs->table)
            view_slices(gather->view, catalog->key, (struct window){asked.to_ns, FOREVER}, false,
                        note_cut_slice, gather);
    asked.to_ns = earlier(asked.to_ns, next_ns);
    return after_left_out_slices(gather, window_spanning(asked, gather->extent), run, catalogs);
}

static bool add_thread(void *context, const struct thread_row *row)
{
    struct gather *gather = context;
    if (gather->importer.threads.count >= MAX_ANSWER_THREADS)
        return error_set(gather->error, ERROR_LIMIT,
                         "this profile has over %d threads: choose a shorter window",
                         MAX_ANSWER_THREADS);
    return importer_know_thread(&gather->importer, row) || error_no_memory(gather->error);
}

static bool add_levels(struct gather *gather, const struct scope_run *run)
{
    struct profile *profile = gather->importer.profile;
    if (!levels_add_run(&gather->importer, gather->view, gather->scope, run, gather->origins,
                        gather->error)) {
        if (strcmp(gather->error->code, ERROR_BAD_FILE) != 0)
            return false;
        profile->heap.lacks_history = true;
    }
    return check_size(&gather->importer, gather->error);
}

static bool add_run(struct gather *gather, const struct scope_run *run)
{
    AUTO_TABLE struct ids catalogs = {0};
    if (!view_catalogs(gather->view, run->id, &catalogs))
        return error_no_memory(gather->error);
    struct window covered = find_covered(gather, run, &catalogs);
    gather->covered = window_spanning(gather->covered, covered);

    /* A thread may have ended just before the part of a batch in which anything was recorded. */
    struct window wider = {later(covered.from_ns, 0) - MINUTE, covered.to_ns};
    if (!view_threads(gather->view, run->id, wider, add_thread, gather))
        return false;
    gather->lacks_names = false;
    gather->catalogs_for_names = 0;
    bool is_empty = gather->extent.from_ns == FOREVER;
    for (size_t i = 0; i < catalogs.table.count; i++) {
        gather->catalog = catalogs.table.items[i].key;
        if (!add_catalog(gather, run, is_empty && i + 1 == catalogs.table.count))
            return false;
    }
    return !gather->scope->wants_heap || add_levels(gather, run);
}

/* An idle thread sends nothing, so how long it existed comes from its row alone. */
static void add_wall_times(struct gather *gather)
{
    struct importer *importer = &gather->importer;
    ARRAY_EACH (thread, &importer->threads) {
        struct window life = window_overlap(
            (struct window){thread->row.started_ns, thread->row.ended_ns}, gather->covered);
        uint32_t id = life.to_ns > life.from_ns ? importer_use_thread(importer, thread) : NO_ID;
        if (id != NO_ID)
            importer->profile->threads.items[id].wall_ns =
                (uint64_t)life.to_ns - (uint64_t)life.from_ns;
    }
}

static void describe_conditions(struct gather *gather)
{
    struct profile *profile = gather->importer.profile;
    struct conditions conditions = gather->conditions;
    if (conditions.rate_hz >= WIRE_MIN_RATE && conditions.rate_hz <= WIRE_MAX_RATE)
        profile->rate_hz = conditions.rate_hz;
    if (conditions.tick_hz)
        profile_note(profile, TICK_NOTE, conditions.tick_hz, conditions.rate_hz);
    if (conditions.flags & WIRE_BATCH_WALL_DENIED)
        profile_note(profile,
                     "Some waiting time is under [unsampled]: after a change of user, or in "
                     "a sandbox, a process may not read where its blocked threads are.");
    for (unsigned id = 0; id < METRIC_COUNT; id++)
        if ((conditions.flags | gather->scope->last_flags) & metrics[id].batch_flag)
            profile->switched_on |= 1U << id;
    profile->is_paused = gather->scope->is_paused;
    if (profile->is_paused)
        profile_note(profile,
                     "Profiling is paused at the end of this time, until `gprofctl resume`.");
    else if (conditions.flags & WIRE_BATCH_PAUSED)
        profile_note(profile, "Profiling was paused for some or all of this time.");
}

static void describe_stretch(struct gather *gather)
{
    struct profile *profile = gather->importer.profile;
    struct window asked = gather->asked,
                  shown = {later(0, earlier(gather->earliest_ns, profile->from_ns)),
                           profile->to_ns};
    if (!gather->scope->has_window || asked.from_ns >= asked.to_ns)
        return;
    bool lacks_much =
        asked.to_ns - shown.to_ns > earlier(FRESH_SLACK_NS, (asked.to_ns - asked.from_ns) / 4);
    if (!lacks_much && asked.from_ns - shown.from_ns <= FRESH_SLACK_NS)
        return;
    int64_t from_ns =
        earlier(step_around(shown.from_ns, SECOND).to_ns, asked.from_ns / SECOND * SECOND);
    int64_t to_ns = step_around(later(asked.to_ns, gather->cut_end_ns), SECOND).to_ns;
    profile_note(
        profile,
        "This covers %s to %s, which is not the stretch asked for: history this old is kept in "
        "steps of %s, and each counts in the window where it ends. The window that holds all of "
        "yours is --from '%s' --to '%s'.",
        time_format_zoned(shown.from_ns).text, time_format_zoned(shown.to_ns).text,
        duration_format(rollup_width_ns(gather->scope->now_ns - asked.from_ns)).text,
        time_format_zoned(from_ns).text, time_format_zoned(to_ns).text);
}

static void describe_emptiness(struct gather *gather)
{
    struct profile *profile = gather->importer.profile;
    if (!gather->scope->has_window || profile->samples.count || profile->arcs.count)
        return;
    profile_note(profile, "Nothing was recorded in this window. There is data from %s to %s.",
                 time_format_zoned(gather->kept.from_ns).text,
                 time_format_zoned(gather->kept.to_ns).text);
}

static bool gather_all(struct gather *gather)
{
    struct profile *profile = gather->importer.profile;
    ARRAY_EACH (run, &gather->scope->runs)
        if (!add_run(gather, run))
            return false;
    profile->name = profile_string(profile, buffer_text(&gather->scope->name));
    profile->from_ns = later(0, earlier(gather->covered.from_ns, gather->scope->now_ns));
    profile->to_ns = later(gather->covered.to_ns, profile->from_ns);
    levels_finish(profile);
    add_wall_times(gather);
    describe_stretch(gather);
    counted_time_describe(&gather->importer, gather->conditions);
    describe_conditions(gather);
    describe_emptiness(gather);
    importer_finish(&gather->importer);
    profile->failed |= gather->origins && !origins_finish(gather->origins, profile);
    return !profile->failed || error_no_memory(gather->error);
}

struct profile *gather_profile(struct view *view, const struct scope *scope,
                               struct sample_origins *origins, struct error *error)
{
    AUTO_PROFILE struct profile *profile = profile_new();
    struct gather gather = {.view = view,
                            .scope = scope,
                            .importer = {.profile = profile, .pid = scope->pid},
                            .origins = origins,
                            .error = error,
                            .covered = NO_WINDOW,
                            .earliest_ns = FOREVER,
                            .asked = NO_WINDOW,
                            .kept = NO_WINDOW};
    bool is_gathered = profile ? gather_all(&gather) : error_no_memory(error);
    importer_free(&gather.importer);
    slice_free(&gather.sum);
    return is_gathered ? TAKE(profile) : NULL;
}

bool gather_resident(struct profile *profile, struct view *view, const struct scope *scope,
                     struct error *error)
{
    size_t count = profile->point_ends.count;
    if (!ARRAY_RESERVE(&profile->resident, count))
        return error_no_memory(error);
    memset(profile->resident.items, 0, count * sizeof *profile->resident.items);
    profile->resident.count = count;
    if (scope->leaves_out_processes)
        profile_note(profile,
                     "Resident memory is that of the whole run, not only of the processes chosen.");
    ARRAY_EACH (run, &scope->runs)
        if (!resident_add_run(view, run->id, run->life, profile->from_ns, profile->point_ends.items,
                              count, profile->resident.items))
            return error_no_memory(error);
    return true;
}

void scope_free(struct scope *scope)
{
    ARRAY_EACH (run, &scope->runs) {
        buffer_free(&run->labels);
        ARRAY_FREE(&run->live_streams);
    }
    ARRAY_FREE(&scope->runs);
    buffer_free(&scope->name);
}
