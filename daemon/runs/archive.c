/* Seals parcels, has them written, and tells agents what is safe. */
#include "daemon/runs/archive.h"

#include <stdio.h>

#include "daemon/base/log.h"
#include "daemon/control/pending.h"
#include "daemon/daemon.h"
#include "daemon/modules/module_store.h"
#include "daemon/runs/carried.h"
#include "daemon/runs/recording.h"
#include "daemon/runs/stream.h"
#include "daemon/runs/unstored.h"
#include "daemon/store/load.h"
#include "daemon/store/write.h"
#include "lib/base/cleanup.h"

#define NO_MEMORY_PAUSE_NS (50 * MILLISECOND)

enum { LARGE_PARCEL_SIZE = 4 << 20 };

void archive_commit_within(struct archive *archive, int64_t delay_ns)
{
    timer_hasten(&archive->commit_timer, delay_ns);
}

struct parcel *archive_parcel(struct archive *archive)
{
    if (!archive->open) {
        archive->open = parcel_new();
        archive_commit_within(archive, COMMIT_DELAY_NS);
    } else if (archive->open->size > LARGE_PARCEL_SIZE && !archive->failure[0]) {
        archive_commit_within(archive, 0);
    }
    return archive->open;
}

uint64_t archive_size(const struct archive *archive)
{
    return store_size(archive->store) + module_store_size(archive->daemon->modules);
}

size_t archive_unstored_size(const struct archive *archive)
{
    return archive->sealed_size + (archive->open ? archive->open->size : 0);
}

bool archive_lacks(const struct archive *archive, const struct run *run)
{
    ARRAY_EACH (parcel, &archive->sealed.list)
        ARRAY_EACH (row, &(*parcel)->runs)
            if (row->id == run->row.id)
                return true;
    return run->is_changed;
}

int64_t archive_oldest_ns(const struct archive *archive)
{
    if (archive->oldest_ns)
        return archive->oldest_ns;
    const struct run *run;
    TAILQ_FOREACH (run, &archive->daemon->runs.all, link)
        if (run->row.joined)
            return run->row.started_ns;
    return 0;
}

bool archive_has_room(const struct archive *archive, const struct user *user)
{
    bool has_room = archive_unstored_size(archive) < MAX_UNSTORED_SIZE;
    if (!archive->daemon->settings->system)
        return has_room;
    return user->unstored_size < (has_room ? MAX_USER_UNSTORED_SIZE : SURE_USER_UNSTORED_SIZE);
}

/* Past this, what is left in the recordings and runs takes no more room there than it does now. */
static bool may_seal(const struct archive *archive)
{
    return archive->sealed_size < MAX_UNSTORED_SIZE || archive->daemon->is_stopping;
}

/* These two are false when out of memory. */
static bool seal_open_parcel(struct archive *archive)
{
    struct parcel *parcel = archive->open;
    if (!ARRAY_PUSH(&archive->sealed.list, parcel))
        return false;
    archive->progress.parcel++;
    parcel->progress = archive->progress;
    archive->sealed_size += parcel->size;
    archive->open = NULL;
    return true;
}

/* Makes the sealed parcels fit to be stored: with their data go the numbers of its batches. */
static bool seal(struct archive *archive)
{
    bool has_news = archive->open || !TAILQ_EMPTY(&archive->daemon->runs.changed);
    if (!archive->owes_numbers && !(has_news && may_seal(archive)))
        return true;
    struct parcel *parcel = archive_parcel(archive);
    if (!parcel || !runs_pack(archive->daemon, parcel) || !seal_open_parcel(archive))
        return false;
    archive->owes_numbers = false;
    return true;
}

bool archive_include(struct archive *archive, struct run *run)
{
    return !may_seal(archive) || recording_cut(run);
}

bool archive_snapshot(struct archive *archive, struct parcels *parcels)
{
    if (archive->open && may_seal(archive)) {
        archive->owes_numbers = true;
        if (!seal_open_parcel(archive))
            return false;
    }
    return parcels_copy(parcels, &archive->sealed);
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

static void plan_upkeep(struct archive *archive, struct upkeep *upkeep)
{
    struct daemon *daemon = archive->daemon;
    *upkeep = (struct upkeep){
        .modules = daemon->modules,
        .now_ns = realtime_ns(),
        .retention_ns = daemon->settings->retention_ns,
        .max_disk = daemon->settings->max_disk,
        .is_shared = daemon->settings->system,
        .exact_from_ns = requests_exact_from_ns(daemon),
        .module_mark = module_store_mark(daemon->modules),
    };
    upkeep->may_sweep = !archive->open && agents_list_modules(daemon, &upkeep->live_modules);
}

static void begin_round(struct archive *archive)
{
    if (archive->is_writing || !(archive->is_commit_due || archive->is_upkeep_due))
        return;
    struct archive_round *round = &archive->round;
    if (!seal(archive) || !parcels_copy(&round->parcels, &archive->sealed)) {
        timer_start(&archive->commit_timer, NO_MEMORY_PAUSE_NS);
        return;
    }
    timer_stop(&archive->commit_timer);
    round->has_upkeep = archive->is_upkeep_due;
    if (round->has_upkeep)
        plan_upkeep(archive, &round->upkeep);
    archive->is_commit_due = archive->is_upkeep_due = false;
    archive->is_writing = true;
    archive->rounds_begun++;
    workers_submit(archive->writer, &round->job);
}

static void acknowledge(struct daemon *daemon, const struct parcel *parcel)
{
    ARRAY_EACH (row, &parcel->streams) {
        struct stream *stream = stream_find(daemon, row->run, &row->wire_id);
        if (stream && row->batch > stream->stored_batch) {
            stream->stored_batch = row->batch;
            if (stream->agent)
                agent_acknowledge(stream->agent);
        }
    }
}

static void drop_written(struct archive *archive, size_t count)
{
    struct parcel **parcels = archive->sealed.list.items;
    if (!count)
        return;
    /* Newest first, so that each agent hears once. */
    for (size_t i = count; i--;) {
        acknowledge(archive->daemon, parcels[i]);
        ARRAY_EACH (slice, &parcels[i]->slices)
            if (!archive->oldest_ns || slice->from_ns < archive->oldest_ns)
                archive->oldest_ns = slice->from_ns;
        archive->sealed_size -= parcels[i]->size;
        parcel_release(parcels[i]);
    }
    archive->sealed.list.count -= count;
    memmove(parcels, parcels + count, archive->sealed.list.count * sizeof(struct parcel *));
    ARRAY_EACH (entry, &archive->daemon->users.table)
        entry->user->unstored_size = 0;
}

static void forget_expired_runs(struct archive *archive, const struct upkeep *upkeep)
{
    int64_t now = realtime_ns(), retention_ns = upkeep->retention_ns, next_end_ns = FOREVER;
    for (struct run *run = TAILQ_FIRST(&archive->daemon->runs.all), *next; run; run = next) {
        next = TAILQ_NEXT(run, link);
        int64_t end_ns = run_end_ns(run);
        bool is_spent = end_ns < now - (run->row.joined ? retention_ns : HOUR) ||
                        (end_ns < upkeep->now_ns && upkeep_emptied(upkeep, run->row.id));
        if (!is_spent || !run_forget(run))
            next_end_ns = earlier(next_end_ns, end_ns);
    }
    if (next_end_ns != FOREVER)
        timer_hasten(&archive->upkeep_timer,
                     later(earlier(retention_ns - (now - next_end_ns), 24 * HOUR),
                           upkeep_period_ns(retention_ns)));
}

static void finish_upkeep(struct archive *archive, struct upkeep *upkeep, bool succeeded)
{
    int64_t period_ns = upkeep_period_ns(upkeep->retention_ns);
    timer_stop(&archive->upkeep_timer);
    if (succeeded)
        archive->oldest_ns = upkeep->oldest_ns;
    archive->is_upkeep_due |= succeeded && upkeep->is_unfinished;
    if (!succeeded || upkeep->next_ns != FOREVER)
        timer_hasten(&archive->upkeep_timer, later(upkeep->next_ns - upkeep->now_ns, period_ns));
    forget_expired_runs(archive, upkeep);
    upkeep_free(upkeep);
}

static void report(struct archive *archive, const struct archive_round *round)
{
    if (!round->succeeded && !strcmp(round->error.code, ERROR_BAD_FILE)) {
        archive->daemon->store_is_damaged = true;
        daemon_stop(archive->daemon);
    }
    if (!round->is_written)
        watch_check_soon(&archive->daemon->watch);
    if (round->is_written && archive->failure[0])
        log_line("history is being stored again");
    else if (!round->is_written && !archive->failure[0])
        log_line("cannot store history (%s): keeping it in memory", round->error.message);
    else if (round->is_written && !round->succeeded)
        log_line("cannot tidy history: %s", round->error.message);
    snprintf(archive->failure, sizeof archive->failure, "%s",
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
    const struct settings *settings = archive->daemon->settings;
    struct archive_round *round = &archive->round;
    archive->is_writing = false;
    report(archive, round);
    if (round->is_written)
        drop_written(archive, round->parcels.list.count);
    parcels_free(&round->parcels);
    if (round->has_upkeep)
        finish_upkeep(archive, &round->upkeep, round->succeeded);
    else if (round->size > settings->max_disk / 10 * 9)
        archive->is_upkeep_due = true;
    else
        timer_hasten(&archive->upkeep_timer, upkeep_period_ns(settings->retention_ns));
    if (archive->failure[0] || archive_unstored_size(archive) ||
        !TAILQ_EMPTY(&archive->daemon->runs.changed))
        archive_commit_within(archive, COMMIT_DELAY_NS);
    wake_waiters(archive);
    if (!archive->daemon->is_stopping)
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
    archive_commit_within(archive, 0);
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
    struct parcel *loaded = db ? store_load(db, error) : parcel_new();
    if (!loaded && !db)
        return error_no_memory(error);
    if (!loaded) {
        archive->daemon->store_is_damaged = !strcmp(error->code, ERROR_BAD_FILE);
        return error_set(error, error->code, "cannot read history: %s", error->message);
    }
    bool restored = !carried || carried_merge(carried, loaded) || error_no_memory(error);
    archive->progress = loaded->progress;
    restored = restored && runs_restore(archive->daemon, loaded, error);
    if (restored && carried)
        carried_mark_changed(carried, archive->daemon);
    ARRAY_EACH (catalog, &loaded->closed_catalogs) {
        struct parcel *parcel = archive_parcel(archive);
        if (restored && (!parcel || !ARRAY_PUSH(&parcel->closed_catalogs, *catalog)))
            restored = error_no_memory(error);
    }
    parcel_release(loaded);
    return restored;
}

bool archive_open(struct archive *archive, struct daemon *daemon, const struct parcel *carried,
                  struct error *error)
{
    const struct settings *settings = daemon->settings;
    archive->daemon = daemon;
    archive->round.job = (struct job){.work = write_round, .done = end_round, .context = archive};
    TAILQ_INIT(&archive->waiters);
    timer_init(&archive->commit_timer, daemon->base, on_commit_due, archive);
    timer_init(&archive->upkeep_timer, daemon->base, on_upkeep_due, archive);
    archive->store =
        store_open(settings->state_dir, settings->max_disk, daemon->store_is_damaged, error);
    daemon->store_is_damaged = false;
    if (!archive->store || !restore(archive, carried, error))
        return false;
    archive->writer = workers_start(daemon->base, 1, error);
    if (archive->writer)
        on_upkeep_due(archive);
    return archive->writer;
}

static bool write_the_rest(struct archive *archive, struct error *error)
{
    if (!seal(archive))
        return error_no_memory(error);
    if (!archive->sealed.list.count)
        return true;
    struct db *db = store_writer(archive->store, error);
    return (db && store_write(db, &archive->sealed, error)) ||
           unstored_describe(archive->daemon, error);
}

bool archive_finish(struct archive *archive, struct error *error)
{
    if (!archive->writer)
        return true;
    workers_stop(archive->writer);
    return archive->daemon->store_is_damaged || write_the_rest(archive, error);
}

void archive_close(struct archive *archive)
{
    timer_stop(&archive->commit_timer);
    timer_stop(&archive->upkeep_timer);
    parcel_release(TAKE(archive->open));
    parcels_free(&archive->sealed);
    store_close(archive->store, archive->store && archive->daemon->store_is_damaged);
}
