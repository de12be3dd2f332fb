/* Gives each thread its own row in history, until there are too many to be of use. */
#include "daemon/runs/threads.h"

#include <stdio.h>

#include "daemon/runs/recording.h"

/* What a live thread costs, with its share of the table. */
#define THREAD_SIZE (2 * sizeof(struct live_thread))

enum { SPARE_THREADS = 64 };

static int64_t new_row_id(struct run *run, const struct thread_row *row)
{
    run->recording->threads_size += sizeof *row + strlen(row->executable);
    return ++run->runs->outbox->progress.row;
}

/* Past half of MAX_THREAD_SUMS, a new sum is for all processes. Past the whole, for all names too.
 */
static struct thread_sum *find_sum(struct recording *recording, struct thread_row *row)
{
    struct thread_sum_key key = {.pid = row->pid};
    memcpy(key.name, row->name, sizeof key.name);
    key.executable = catalog_text(&recording->catalog, row->executable, strlen(row->executable));
    if (key.executable == NO_ID)
        return NULL;
    if (recording->sums.count >= MAX_THREAD_SUMS / 2 && !TABLE_FIND(&recording->sums, &key))
        key.pid = row->pid = 0;
    if (recording->sums.count >= MAX_THREAD_SUMS && !TABLE_FIND(&recording->sums, &key)) {
        key = (struct thread_sum_key){.name = "[overflow]"};
        memcpy(row->name, key.name, sizeof key.name);
        row->executable = "";
    }
    return TABLE_INTERN(&recording->sums, &key);
}

static bool join_sum(struct run *run, struct thread_row *row, int64_t now_ns)
{
    struct thread_sum *sum = find_sum(run->recording, row);
    if (!sum)
        return false;
    if (!sum->id) {
        sum->id = new_row_id(run, row);
        sum->started_ns = row->started_ns;
    }
    row->id = sum->id;
    row->tid = 0;
    row->stream = 0;
    row->title = "";
    row->started_ns = sum->started_ns = earlier(sum->started_ns, row->started_ns);
    row->ended_ns = sum->ended_ns = later(sum->ended_ns, earlier(row->ended_ns, now_ns));
    return true;
}

static bool gets_own_row(struct stream *stream, const struct thread_row *row, bool is_brief)
{
    size_t ended = stream->run->recording->ended_threads;
    if (!row->tid || ended >= (is_brief ? MAX_BRIEF_THREADS : MAX_ENDED_THREADS))
        return false;
    return is_brief || (stream->threads.count < MAX_STREAM_THREADS &&
                        user_hold(stream->run->owner, &stream->held_size,
                                  (stream->threads.count + 1) * THREAD_SIZE));
}

static uint32_t in_catalog(struct recording *recording, struct live_thread *thread)
{
    if (thread->catalog != recording->id) {
        thread->in_catalog =
            catalog_thread(&recording->catalog, (uint64_t)thread->row.id, thread->row.pid);
        thread->catalog = thread->in_catalog == NO_ID ? 0 : recording->id;
    }
    return thread->in_catalog;
}

static struct live_thread *add_thread(struct stream *stream, struct thread_row row,
                                      bool is_brief_process)
{
    struct run *run = stream->run;
    bool is_summed = !gets_own_row(stream, &row, is_brief_process || row.ended_ns != FOREVER);
    if (is_summed && is_brief_process && row.tid)
        row.pid = 0;
    if (!is_summed)
        row.id = new_row_id(run, &row);
    else if (!join_sum(run, &row, realtime_ns()))
        return NULL;

    struct live_thread *thread = TABLE_INTERN(&stream->threads, &row.wire_id);
    if (!thread || !recording_add_thread(run, row)) {
        TABLE_REMOVE(&stream->threads, &row.wire_id);
        return NULL;
    }
    *thread = (struct live_thread){.key = row.wire_id, .row = row, .is_summed = is_summed};
    return thread;
}

uint32_t threads_update(struct stream *stream, const struct wire_thread *thread, struct window life,
                        const char *title, bool is_brief_process)
{
    if (*title)
        snprintf(stream->title, sizeof stream->title, "%s", title);
    struct thread_row row = {.run = stream->row.run,
                             .stream = stream->row.id,
                             .wire_id = thread->id,
                             .pid = stream->row.pid,
                             .tid = thread->tid,
                             .executable = stream->row.executable,
                             .started_ns = life.from_ns,
                             .ended_ns = life.to_ns,
                             .title = stream->title};
    memcpy(row.name, thread->name, strnlen(thread->name, sizeof thread->name));

    struct live_thread *known = TABLE_FIND(&stream->threads, &thread->id);
    if (!known || known->is_summed) {
        known = add_thread(stream, row, is_brief_process);
    } else if (*title || row.ended_ns != known->row.ended_ns ||
               strcmp(row.name, known->row.name) != 0) {
        row.id = known->row.id;
        row.started_ns = known->row.started_ns;
        if (!recording_add_thread(stream->run, row))
            return NO_ID;
        known->row = row;
    }
    return known ? in_catalog(stream->run->recording, known) : NO_ID;
}

uint32_t threads_find(struct stream *stream, uint32_t wire_id)
{
    struct recording *recording = stream->run->recording;
    struct live_thread *thread = TABLE_FIND(&stream->threads, &wire_id);
    return thread ? in_catalog(recording, thread)
                  : catalog_thread(&recording->catalog, 0, stream->row.pid);
}

/* Else a burst of threads would keep its memory for the life of the process. */
static void shrink(struct stream *stream)
{
    AUTO_TABLE __typeof__(stream->threads) other = {0};
    ARRAY_EACH (thread, &stream->threads) {
        struct live_thread *copy = TABLE_INTERN(&other, &thread->key);
        if (!copy)
            return;
        *copy = *thread;
    }
    __typeof__(stream->threads) large = stream->threads;
    stream->threads = other;
    other = large;
    user_hold(stream->run->owner, &stream->held_size, stream->threads.count * THREAD_SIZE);
}

void threads_release(struct stream *stream, const uint32_t *wire_ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct live_thread *thread = TABLE_FIND(&stream->threads, &wire_ids[i]);
        if (thread && thread->row.ended_ns != FOREVER)
            TABLE_REMOVE(&stream->threads, &wire_ids[i]);
    }
    if (stream->threads.capacity > 4 * stream->threads.count + SPARE_THREADS)
        shrink(stream);
}
