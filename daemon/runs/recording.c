/* Decides when a slice and a catalog end, and hands them to the outbox. */
#include "daemon/runs/recording.h"

#include "daemon/encoding/chunk.h"

static void charge(struct run *run, size_t size)
{
    run->owner->catalogs_size = run->owner->catalogs_size - run->recording->charged_size + size;
    run->recording->charged_size = size;
}

void recording_free(struct run *run)
{
    struct recording *recording = run->recording;
    if (!recording)
        return;
    charge(run, 0);
    catalog_free(&recording->catalog);
    slice_free(&recording->slice);
    label_counts_free(&recording->labels);
    table_free(&recording->sums);
    free(recording);
    run->recording = NULL;
}

static bool pack_chunk(struct run *run, struct parcel *parcel)
{
    struct catalog *catalog = &run->recording->catalog;
    for (size_t i = catalog->written.modules; i < catalog->modules.count; i++)
        if (!ARRAY_PUSH(&parcel->modules, (struct module_row){run->recording->id,
                                                              catalog->modules.items[i].key.file}))
            return false;
    AUTO_BUFFER struct buffer data = {0};
    chunk_encode(catalog, &data);
    struct chunk_row row = {
        run->row.id, run->recording->id, {data.data, data.size}, run->recording->threads_size};
    if (data.failed || !parcel_add_chunk(parcel, row))
        return false;
    chunk_mark_written(catalog);
    run->recording->threads_size = 0;
    return true;
}

static bool pack_slice(struct recording *recording, struct parcel *parcel)
{
    AUTO_BUFFER struct buffer data = {0};
    slice_encode(&recording->slice, &data);
    struct slice_row row = recording->row;
    row.data = (struct bytes){data.data, data.size};
    if (data.failed || !parcel_add_slice(parcel, row))
        return false;
    slice_clear(&recording->slice);
    recording->row.to_ns = 0;
    return true;
}

bool recording_cut(struct run *run)
{
    struct recording *recording = run->recording;
    if (!recording || !recording->row.to_ns)
        return true;
    struct parcel *parcel = outbox_parcel(run->runs->outbox);
    if (!parcel)
        return false;
    size_t size = parcel->size;
    bool packed = (!chunk_is_due(&recording->catalog) || pack_chunk(run, parcel)) &&
                  pack_slice(recording, parcel);
    run->owner->unstored_size += parcel->size - size;
    return packed;
}

bool recording_cut_for_query(struct run *run)
{
    return outbox_is_full(run->runs->outbox) || recording_cut(run);
}

bool recording_has_room(const struct run *run)
{
    bool has_room = outbox_size(run->runs->outbox) < MAX_UNSTORED_SIZE;
    if (!run->runs->settings->system)
        return has_room;
    return run->owner->unstored_size <
           (has_room ? MAX_USER_UNSTORED_SIZE : GUARANTEED_USER_UNSTORED_SIZE);
}

bool recording_add_thread(struct run *run, struct thread_row row)
{
    struct parcel *parcel = outbox_parcel(run->runs->outbox);
    size_t size = parcel ? parcel->size : 0;
    if (!parcel || !parcel_add_thread(parcel, row))
        return false;
    run->owner->unstored_size += parcel->size - size;
    if (run->recording && row.tid && row.ended_ns != FOREVER)
        run->recording->ended_threads++;
    return true;
}

bool recording_close(struct run *run)
{
    if (!run->recording)
        return true;
    struct parcel *parcel = outbox_parcel(run->runs->outbox);
    if (!parcel || !recording_cut(run) || !ARRAY_PUSH(&parcel->closed_catalogs, run->recording->id))
        return false;
    recording_free(run);
    return true;
}

static bool is_old_or_full(const struct recording *recording, int64_t now_ns, size_t more_modules)
{
    return now_ns - recording->opened_ns > CATALOG_SECONDS * SECOND ||
           recording->charged_size > FULL_CATALOG_SIZE ||
           recording->catalog.modules.count + more_modules > WIRE_MAX_MODULES;
}

struct recording *recording_for(struct run *run, int64_t end_ns, size_t modules)
{
    if (run->recording && is_old_or_full(run->recording, end_ns, modules) && !recording_close(run))
        return NULL;
    if (!run->recording) {
        run->recording = calloc(1, sizeof *run->recording);
        if (!run->recording)
            return NULL;
        run->recording->id = ++run->runs->outbox->progress.row;
        run->recording->opened_ns = end_ns;
    }
    struct recording *recording = run->recording;
    /* Text 0 is the empty set of labels. */
    if (catalog_text(&recording->catalog, "", 0) == NO_ID)
        return NULL;
    return window_holds(recording->step, end_ns) || recording_cut(run) ? recording : NULL;
}

/* A run that starts a new catalog loses nothing: it only stores its stacks once more. */
static void close_largest_catalog(struct run *any)
{
    struct run *largest = any, *run;
    TAILQ_FOREACH (run, &any->runs->all, link)
        if (run->owner == any->owner && run->recording &&
            run->recording->charged_size > largest->recording->charged_size)
            largest = run;
    recording_close(largest);
}

void recording_extend(struct run *run, struct window batch, uint64_t cpu_ns)
{
    struct recording *recording = run->recording;
    struct slice_row *row = &recording->row;
    if (!row->to_ns) {
        *row = (struct slice_row){.run = run->row.id, .catalog = recording->id, .from_ns = FOREVER};
        recording->step =
            step_beside(step_around(batch.to_ns, SECOND), batch.to_ns, run->row.reset_ns);
    }
    row->from_ns = earlier(row->from_ns, batch.from_ns);
    row->to_ns = later(row->to_ns, batch.to_ns);
    row->cpu_ns = saturating_sum(row->cpu_ns, cpu_ns);

    charge(run, catalog_size(&recording->catalog) +
                    recording->slice.amounts.count *
                        (sizeof(struct amounts) + sizeof(uint8_t) + sizeof(uint32_t)));
    if (run->owner->catalogs_size > MAX_USER_CATALOGS_SIZE)
        close_largest_catalog(run);
}
