/* Has the outbox written, one round at a time, and tells agents what is safe. */
#include "daemon/archive/archive.h"

#include <stdio.h>

#include "daemon/archive/restore.h"
#include "daemon/archive/retention.h"
#include "daemon/archive/unstored.h"
#include "daemon/base/log.h"
#include "daemon/runs/stream.h"
#include "daemon/store/write.h"

#define NO_MEMORY_PAUSE_NS (50 * MILLISECOND)

uint64_t archive_size(const struct archive *archive)
{
    return store_size(archive->store) + module_store_size(archive->modules);
}

int64_t archive_oldest_ns(const struct archive *archive)
{
    if (archive->oldest_ns)
        return archive->oldest_ns;
    const struct run *run;
    TAILQ_FOREACH (run, &archive->runs->all, link)
        if (run->row.joined)
            return run->row.started_ns;
    return 0;
}

/* Adds the runs' changes, which include the number of each stream's last batch, and seals. False
 * when out of memory. */
static bool seal(struct archive *archive)
{
    struct outbox *outbox = &archive->outbox;
    bool has_changes = outbox->open || !TAILQ_EMPTY(&archive->runs->changed);
    bool has_room = !outbox_is_full(outbox) || archive->loop->is_stopping;
    if (!outbox->lacks_batch_numbers && !(has_changes && has_room))
        return true;
    struct parcel *parcel = outbox_parcel(outbox);
    if (!parcel || !runs_pack(archive->runs, parcel) || !outbox_seal(outbox))
        return false;
    outbox->lacks_batch_numbers = false;
    return true;
}

/* On the writer. Upkeep is tried even if writing failed, since it may make room. */
static void write_round(void *context)
{
    struct archive *archive = context;
    struct archive_round *round = &archive->round;
    struct db *db = store_writer(archive->store, &round->error);
    round->succeeded = round->is_written = db && store_write(db, &round->parcels, &round->error);
    round->upkeep.may_sweep &= round->is_written;
    if (db && round->has_upkeep)
        round->succeeded &= upkeep_run(&round->upkeep, db, &round->error);
    round->size = archive_size(archive);
}

static void begin_round(struct archive *archive)
{
    if (archive->is_writing || !(archive->is_commit_due || archive->is_upkeep_due))
        return;
    struct archive_round *round = &archive->round;
    if (!seal(archive) || !parcels_copy(&round->parcels, &archive->outbox.sealed)) {
        timer_start(&archive->outbox.commit_timer, NO_MEMORY_PAUSE_NS);
        return;
    }
    timer_stop(&archive->outbox.commit_timer);
    round->has_upkeep = archive->is_upkeep_due;
    if (round->has_upkeep)
        retention_plan_upkeep(archive, &round->upkeep);
    archive->is_commit_due = archive->is_upkeep_due = false;
    archive->is_writing = true;
    archive->rounds_begun++;
    workers_submit(archive->writer, &round->job);
}

static void acknowledge(struct runs *runs, const struct parcel *parcel)
{
    ARRAY_EACH (row, &parcel->streams) {
        struct stream *stream = stream_find(runs, row->run, &row->wire_id);
        if (stream && row->batch > stream->stored_batch) {
            stream->stored_batch = row->batch;
            if (stream->agent)
                agent_acknowledge(stream->agent);
        }
    }
}

static void drop_written(struct archive *archive, size_t count)
{
    if (!count)
        return;
    /* Newest first, so that each agent hears once. */
    for (size_t i = count; i--;) {
        const struct parcel *parcel = archive->outbox.sealed.list.items[i];
        acknowledge(archive->runs, parcel);
        ARRAY_EACH (slice, &parcel->slices)
            if (!archive->oldest_ns || slice->from_ns < archive->oldest_ns)
                archive->oldest_ns = slice->from_ns;
    }
    outbox_drop(&archive->outbox, count);
    users_clear_unstored(archive->runs->users);
}

void archive_found_damage(struct archive *archive)
{
    archive->is_damaged = true;
    loop_stop(archive->loop);
}

static void report(struct archive *archive, const struct archive_round *round)
{
    if (!round->succeeded && !strcmp(round->error.code, ERROR_BAD_FILE))
        archive_found_damage(archive);
    if (!round->is_written)
        watch_check_soon(archive->directories);
    if (round->is_written && archive->outbox.failure[0])
        log_line("history is being stored again");
    else if (!round->is_written && !archive->outbox.failure[0])
        log_line("cannot store history (%s): keeping it in memory", round->error.message);
    else if (round->is_written && !round->succeeded)
        log_line("cannot tidy history: %s", round->error.message);
    snprintf(archive->outbox.failure, sizeof archive->outbox.failure, "%s",
             round->is_written ? "" : round->error.message);
}

static void wake_waiters(struct archive *archive)
{
    for (struct archive_waiter *waiter;
         (waiter = TAILQ_FIRST(&archive->waiters)) && waiter->round <= archive->rounds_begun;) {
        archive_stop_waiting(archive, waiter);
        waiter->done(waiter->context);
    }
}

static void end_round(void *context)
{
    struct archive *archive = context;
    const struct settings *settings = archive->settings;
    struct archive_round *round = &archive->round;
    archive->is_writing = false;
    report(archive, round);
    if (round->is_written)
        drop_written(archive, round->parcels.list.count);
    parcels_free(&round->parcels);
    if (round->has_upkeep)
        retention_finish_upkeep(archive, &round->upkeep, round->succeeded);
    else if (round->size > settings->max_disk / 10 * 9)
        archive->is_upkeep_due = true;
    else
        timer_start_within(&archive->upkeep_timer, upkeep_period_ns(settings->retention_ns));
    if (archive->outbox.failure[0] || outbox_size(&archive->outbox) ||
        !TAILQ_EMPTY(&archive->runs->changed))
        outbox_commit_within(&archive->outbox, COMMIT_DELAY_NS);
    wake_waiters(archive);
    if (!archive->loop->is_stopping)
        begin_round(archive);
}

static void on_commit_due(void *context)
{
    struct archive *archive = context;
    archive->is_commit_due = true;
    begin_round(archive);
}

static void on_upkeep_due(void *context)
{
    struct archive *archive = context;
    archive->is_upkeep_due = true;
    begin_round(archive);
}

void archive_wait(struct archive *archive, struct archive_waiter *waiter, bool with_upkeep)
{
    waiter->round = archive->rounds_begun + 1;
    TAILQ_INSERT_TAIL(&archive->waiters, waiter, link);
    archive->is_upkeep_due |= with_upkeep;
    outbox_commit_within(&archive->outbox, 0);
}

void archive_stop_waiting(struct archive *archive, struct archive_waiter *waiter)
{
    if (waiter->round)
        TAILQ_REMOVE(&archive->waiters, waiter, link);
    waiter->round = 0;
}

static bool restore(struct archive *archive, const struct parcel *carried, struct error *error)
{
    struct db *db = store_writer(archive->store, error);
    if (!db && !strcmp(error->code, ERROR_NO_MEMORY))
        return false;
    if (!db)
        report(archive, &(struct archive_round){.error = *error});
    if (restore_runs(archive->runs, db, carried, error))
        return true;
    archive->is_damaged |= !strcmp(error->code, ERROR_BAD_FILE);
    return false;
}

bool archive_open(struct archive *archive, bool sets_aside, const struct parcel *carried,
                  struct error *error)
{
    const struct settings *settings = archive->settings;
    struct event_base *base = archive->loop->base;
    archive->round.job = (struct job){.work = write_round, .done = end_round, .context = archive};
    TAILQ_INIT(&archive->waiters);
    timer_init(&archive->outbox.commit_timer, base, on_commit_due, archive);
    timer_init(&archive->upkeep_timer, base, on_upkeep_due, archive);
    archive->store = store_open(settings->state_dir, settings->max_disk, sets_aside, error);
    if (!archive->store || !restore(archive, carried, error))
        return false;
    archive->writer = workers_start(base, 1, error);
    if (archive->writer)
        on_upkeep_due(archive);
    return archive->writer;
}

static bool write_the_rest(struct archive *archive, struct error *error)
{
    if (!seal(archive))
        return error_no_memory(error);
    if (!archive->outbox.sealed.list.count)
        return true;
    struct db *db = store_writer(archive->store, error);
    return (db && store_write(db, &archive->outbox.sealed, error)) ||
           unstored_describe(archive->runs, error);
}

bool archive_finish(struct archive *archive, struct error *error)
{
    if (!archive->writer)
        return true;
    workers_stop(archive->writer);
    return archive->is_damaged || write_the_rest(archive, error);
}

void archive_close(struct archive *archive)
{
    timer_stop(&archive->upkeep_timer);
    outbox_free(&archive->outbox);
    store_close(archive->store, archive->is_damaged);
}
