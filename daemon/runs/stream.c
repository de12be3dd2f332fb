/* Follows a stream from its first connection until it is forgotten. */
#include "daemon/runs/stream.h"

#include <stdio.h>

#include "daemon/base/process.h"
#include "daemon/runs/recording.h"

#define REVIEW_PERIOD_NS SECOND
#define AWAY_NS MINUTE /* how long a process that exists may take to reconnect */
#define EXEC_NS SECOND /* how long one that execs may take to come back as another stream */
/* A dead process's last connection may still be waiting to be accepted. */
#define GRACE_NS (10 * SECOND)
/* For a process that we cannot see, and so cannot see go. */
#define UNSEEN_NS (24 * HOUR)

struct stream *stream_find(const struct runs *runs, int64_t run, const struct random_id *wire_id)
{
    struct stream_key key = {run, *wire_id};
    const struct stream_entry *entry = TABLE_FIND(&runs->streams, &key);
    return entry ? entry->stream : NULL;
}

void stream_changed(struct stream *stream)
{
    if (!stream->is_changed)
        TAILQ_INSERT_TAIL(&stream->run->changed_streams, stream, changed_link);
    stream->is_changed = true;
    stream->run->row.seen_ns = later(stream->run->row.seen_ns, stream->row.seen_ns);
    run_changed(stream->run);
}

void stream_set_resident(struct stream *stream, uint64_t bytes)
{
    bytes = WIRE_ADDRESS_OFFSET(bytes); /* so that no sum overflows */
    stream->run->resident_bytes += bytes - stream->resident_bytes;
    stream->resident_bytes = bytes;
}

static void set_absent(struct stream *stream, bool is_absent)
{
    struct runs *runs = stream->run->runs;
    if (stream->is_absent)
        TAILQ_REMOVE(&runs->absent, stream, absent_link);
    stream->is_absent = is_absent;
    if (is_absent) {
        TAILQ_INSERT_TAIL(&runs->absent, stream, absent_link);
        stream->absent_since_ns = monotonic_ns();
        timer_start_within(&runs->review_timer, REVIEW_PERIOD_NS);
    }
}

static void stop_listing(struct stream *stream)
{
    struct run *run = stream->run;
    ARRAY_EACH (kept, &run->listed_ended)
        if (*kept == stream)
            *kept = run->listed_ended.items[--run->listed_ended.count];
}

void stream_free(struct stream *stream)
{
    struct run *run = stream->run;
    struct stream_key key = {run->row.id, stream->row.wire_id};
    run->runs->abandon_orders(stream);
    set_absent(stream, false);
    stop_listing(stream);
    if (stream->is_changed)
        TAILQ_REMOVE(&run->changed_streams, stream, changed_link);
    TAILQ_REMOVE(&run->streams, stream, link);
    TABLE_REMOVE(&run->runs->streams, &key);
    run->live_streams -= !stream->row.ended;
    run->owner->runs_size -= stream->charged_size;
    user_hold(run->owner, &stream->held_size, 0);
    table_free(&stream->threads);
    free(stream->own_choice);
    free(stream->own_timing);
    free(stream->choice);
    free((char *)stream->row.executable);
    free(stream);
}

static struct stream *add_stream(struct run *run, const struct stream_row *row)
{
    struct stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (struct stream){.row = *row, .run = run, .stored_batch = row->batch};
    TAILQ_INIT(&stream->tickets);
    TAILQ_INSERT_TAIL(&run->streams, stream, link);
    run->live_streams += !row->ended;
    stream->charged_size = sizeof *stream + strnlen(row->executable, WIRE_MAX_TEXT);
    run->owner->runs_size += stream->charged_size;

    struct stream_key key = {run->row.id, row->wire_id};
    struct stream_entry *entry = TABLE_INTERN(&run->runs->streams, &key);
    stream->row.executable = strndup(row->executable, WIRE_MAX_TEXT);
    if (!entry || !stream->row.executable) {
        stream_free(stream);
        return NULL;
    }
    entry->stream = stream;
    return stream;
}

/* With no memory for that, it stays live until the next review. */
static void end_stream(struct stream *stream)
{
    struct run *run = stream->run;
    ARRAY_EACH (thread, &stream->threads) {
        struct thread_row row = thread->row;
        row.ended_ns = later(stream->row.seen_ns, row.started_ns);
        if (!thread->is_summed && !recording_add_thread(run, row))
            return;
    }
    table_free(&stream->threads);
    user_hold(run->owner, &stream->held_size, 0);
    run->runs->abandon_orders(stream);
    stream_set_resident(stream, 0);
    stream->row.ended = true;
    run->live_streams--;
    stream_changed(stream);
}

/* Of an exec's two streams, the second is the one to list. */
static void end_predecessor(struct stream *successor)
{
    struct stream *stream = TAILQ_PREV(successor, stream_list, link);
    for (int left = MAX_LISTED_PROCESSES; stream && left; left--) {
        if (stream->row.pid == successor->row.pid && stream->row.pid) {
            stream->row.first &= !successor->row.first;
            stream->row.finished |= !stream->agent && stream->last_flags & WIRE_BATCH_EXEC;
            stream_changed(stream);
            if (!stream->agent && !stream->row.ended)
                end_stream(stream);
            return;
        }
        stream = TAILQ_PREV(stream, stream_list, link);
    }
}

static struct stream *add_new_stream(struct run *run, struct stream_row row, struct error *error)
{
    if (run->owner->runs_size > MAX_USER_RUNS_SIZE) {
        error_format(error, ERROR_LIMIT, "user %u's runs and recent processes take over %d MiB",
                     (unsigned)run->owner->uid, MAX_USER_RUNS_SIZE >> 20);
        return NULL;
    }
    row.id = ++run->runs->outbox->progress.row;
    struct stream *stream = add_stream(run, &row);
    if (stream)
        end_predecessor(stream);
    else
        (void)error_no_memory(error);
    return stream;
}

struct stream *stream_connect(struct run *run, const struct wire_hello *hello, uint32_t pid,
                              const char *executable, struct error *error)
{
    struct stream_row row = {.run = run->row.id,
                             .pid = pid,
                             .executable = executable,
                             .first = hello->flags & WIRE_HELLO_FIRST_PROCESS};
    memcpy(&row.wire_id, hello->stream, sizeof row.wire_id);
    struct stream *stream = stream_find(run->runs, row.run, &row.wire_id);
    if (!stream)
        stream = add_new_stream(run, row, error);
    if (!stream)
        return NULL;
    set_absent(stream, false);
    stop_listing(stream);
    run->live_streams += stream->row.ended;
    stream->row.ended = stream->row.finished = stream->is_gone = false;
    stream->row.pid = pid;
    stream->tick_hz = hello->tick_hz;
    run->runs->connected++;

    /* The greeting may have waited long for us, so it is no sign that the process lives now. */
    int64_t started_ns =
        earlier(hello->started_ns > 0 ? hello->started_ns : FOREVER, realtime_ns());
    stream->row.seen_ns = later(stream->row.seen_ns, started_ns);
    run->row.started_ns = earlier(run->row.started_ns, started_ns);
    if (!run->row.joined)
        run->row.seen_ns = started_ns;
    stream_changed(stream);
    return stream;
}

static void end_if_gone(struct stream *stream)
{
    if (stream->row.ended)
        return;
    bool execs = stream->last_flags & WIRE_BATCH_EXEC;
    int64_t timeout_ns = execs || !stream->row.pid ? EXEC_NS : AWAY_NS;
    if (stream->row.finished || monotonic_ns() - stream->absent_since_ns > timeout_ns ||
        process_has_exited((pid_t)stream->row.pid)) {
        stream->row.finished |= execs;
        end_stream(stream);
    }
}

void stream_disconnect(struct stream *stream)
{
    stream->agent = NULL;
    stream->run->runs->connected--;
    stream->row.finished = stream->last_flags & (WIRE_BATCH_EXIT | WIRE_BATCH_DETACHED);
    if (!stream->row.finished && !(stream->last_flags & WIRE_BATCH_EXEC))
        stream->row.seen_ns =
            later(stream->row.seen_ns, absences_last_awake_ns(stream->run->runs->absences));
    stream_changed(stream);
    set_absent(stream, true);
    end_if_gone(stream);
}

bool stream_is_listed_before(const struct stream *a, const struct stream *b)
{
    return a->row.first != b->row.first ? a->row.first : a->row.cpu_ns > b->row.cpu_ns;
}

static void forget_stream(struct stream *stream)
{
    struct parcel *parcel = outbox_parcel(stream->run->runs->outbox);
    if (parcel && ARRAY_PUSH(&parcel->forgotten_streams, stream->row.id))
        stream_free(stream);
    else
        set_absent(stream, true);
}

/* Returns a stream that there is no more room for, or NULL. */
static struct stream *keep_for_listing(struct stream *stream)
{
    struct run *run = stream->run;
    set_absent(stream, false);
    if (!stream->row.first && stream->row.cpu_ns < MEASURABLE_NS)
        return stream;
    if (run->listed_ended.count < MAX_LISTED_PROCESSES)
        return ARRAY_PUSH(&run->listed_ended, stream) ? NULL : stream;
    struct stream **least = &stream;
    ARRAY_EACH (kept, &run->listed_ended)
        if (stream_is_listed_before(*least, *kept))
            least = kept;
    struct stream *dropped = *least;
    *least = stream;
    return dropped;
}

static bool may_return(const struct stream *stream, int64_t absent_ns)
{
    return stream->row.pid ? !process_has_exited((pid_t)stream->row.pid) : absent_ns < UNSEEN_NS;
}

void streams_review(void *context)
{
    struct runs *runs = context;
    int64_t now = monotonic_ns(), wait_ns = FOREVER;
    for (struct stream *stream = TAILQ_FIRST(&runs->absent), *next; stream; stream = next) {
        next = TAILQ_NEXT(stream, absent_link);
        end_if_gone(stream);
        int64_t absent_ns = now - stream->absent_since_ns;
        if (!stream->row.ended) {
            wait_ns = 0;
        } else if (absent_ns < GRACE_NS) {
            wait_ns = earlier(wait_ns, GRACE_NS - absent_ns);
        } else if (!stream->row.finished && !stream->is_gone) {
            /* It may just have left batches in the spool that are stored already. */
            stream->is_gone = !may_return(stream, absent_ns);
            if (stream->is_gone) {
                stream->absent_since_ns = now;
                wait_ns = earlier(wait_ns, GRACE_NS);
            }
        } else {
            struct stream *dropped = keep_for_listing(stream);
            if (dropped)
                forget_stream(dropped);
        }
    }
    if (wait_ns != FOREVER)
        timer_start_within(&runs->review_timer, wait_ns + REVIEW_PERIOD_NS);
}

struct stream_by_id {
    int64_t key;
    struct stream *stream;
};

static bool restore_thread(struct stream *stream, const struct thread_row *row)
{
    struct live_thread *thread = TABLE_INTERN(&stream->threads, &row->wire_id);
    if (thread) {
        thread->row = *row;
        thread->row.executable = stream->row.executable;
        thread->row.title = stream->title;
        if (*row->title && (!*stream->title || row->tid == row->pid))
            snprintf(stream->title, sizeof stream->title, "%s", row->title);
    }
    return thread;
}

bool streams_restore(struct runs *runs, const struct parcel *loaded)
{
    int64_t boot_ns = realtime_ns() - clock_ns(CLOCK_BOOTTIME);
    AUTO_TABLE TABLE(struct stream_by_id) by_id = {0};
    ARRAY_EACH (row, &loaded->streams) {
        struct run *run = run_with_id(runs, row->run);
        if (!run || stream_find(runs, row->run, &row->wire_id))
            continue;
        struct stream *stream = add_stream(run, row);
        struct stream_by_id *entry = stream ? TABLE_INTERN(&by_id, &row->id) : NULL;
        if (!entry)
            return false;
        entry->stream = stream;
        run->was_live |= !row->ended;
        /* After a reboot its pid is another's. */
        stream->row.finished |= row->seen_ns < boot_ns;
        stream->is_paused = run->row.settings[SETTING_PAUSE].value;
        set_absent(stream, true);
    }
    ARRAY_EACH (row, &loaded->threads) {
        const struct stream_by_id *entry = TABLE_FIND(&by_id, &row->stream);
        if (entry && !restore_thread(entry->stream, row))
            return false;
    }
    streams_review(runs);
    return true;
}
