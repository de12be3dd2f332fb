/* Copies runs into a parcel, and from there into another store's rows. */
#include "daemon/archive/carried.h"

#include "daemon/runs/stream.h"

static bool take_run(struct parcel *carried, const struct run *run)
{
    const struct stream *stream;
    TAILQ_FOREACH (stream, &run->streams, link)
        if (!stream->row.finished && !parcel_add_stream(carried, stream->row))
            return false;
    return parcel_add_run(carried, run->row);
}

struct parcel *carried_take(const struct runs *runs)
{
    struct parcel *carried = parcel_new();
    if (!carried)
        return NULL;
    carried->progress = runs->outbox->progress;
    const struct run *run;
    TAILQ_FOREACH (run, &runs->all, link) {
        bool is_wanted = run_is_live(run) || !run->row.joined || run_is_unstored(run);
        if (is_wanted && !take_run(carried, run)) {
            parcel_release(carried);
            return NULL;
        }
    }
    return carried;
}

static bool has_stream(const struct parcel *loaded, const struct stream_row *wanted)
{
    ARRAY_EACH (row, &loaded->streams)
        if (row->run == wanted->run &&
            !memcmp(&row->wire_id, &wanted->wire_id, sizeof row->wire_id))
            return true;
    return false;
}

/* They are live from the start, so that a report waits for their agents to come back. */
static bool merge_streams(const struct parcel *carried, int64_t old_run, struct parcel *loaded,
                          int64_t new_run)
{
    ARRAY_EACH (old, &carried->streams) {
        struct stream_row row = *old;
        row.run = new_run;
        if (old->run != old_run || has_stream(loaded, &row))
            continue;
        row.id = ++loaded->progress.row;
        row.batch = row.cpu_ns = 0;
        if (!parcel_add_stream(loaded, row))
            return false;
    }
    return true;
}

static struct run_row *find_run(struct parcel *loaded, const struct random_id *token)
{
    ARRAY_EACH (row, &loaded->runs)
        if (!memcmp(&row->token, token, sizeof *token))
            return row;
    return NULL;
}

/* Ids up to `last_taken` belong to the new store's own runs. */
static struct run_row *add_run(struct parcel *loaded, struct run_row row, int64_t last_taken)
{
    row.id = row.id > last_taken ? row.id : ++loaded->progress.run;
    row.cpu_ns = 0;
    return parcel_add_run(loaded, row) ? &loaded->runs.items[loaded->runs.count - 1] : NULL;
}

bool carried_merge(const struct parcel *carried, struct parcel *loaded)
{
    int64_t now_ns = realtime_ns(), last_taken = loaded->progress.run;
    if (loaded->progress.run < carried->progress.run ||
        loaded->progress.row < carried->progress.row)
        loaded->progress.lost_ns = now_ns;
    /* An id that a client has been given must not come to mean another run. */
    loaded->progress.run = later(last_taken, carried->progress.run);
    ARRAY_EACH (old, &carried->runs) {
        struct run_row *found = find_run(loaded, &old->token);
        struct run_row *row = found ? found : add_run(loaded, *old, last_taken);
        if (!row || !merge_streams(carried, old->id, loaded, row->id))
            return false;
        if (old->joined && !(found && found->cpu_ns == old->cpu_ns))
            row->lost_ns = now_ns;
    }
    return true;
}

void carried_mark_changed(const struct parcel *carried, struct runs *runs)
{
    outbox_parcel(runs->outbox); /* for the progress */
    ARRAY_EACH (row, &carried->runs) {
        struct run *run = run_with_token(runs, &row->token);
        struct stream *stream;
        TAILQ_FOREACH (stream, &run->streams, link)
            stream_changed(stream);
        run_changed(run);
    }
    outbox_commit_within(runs->outbox, 0);
}
