/* Merges what was collected, within bounds, and encodes it. Runs in the sender. */
#include "agent/batch/batch.h"

#include <time.h>

#include "agent/base/tally.h"
#include "agent/base/text.h"
#include "agent/batch/backlog.h"
#include "agent/batch/batch_names.h"
#include "agent/batch/daemon_metrics.h"
#include "agent/batch/frame.h"
#include "agent/modules/names.h"
#include "agent/settings/settings.h"
#include "common/own_labels.h"

/* Together these keep a batch under WIRE_MAX_FRAME_SIZE. */
enum {
    MOST_STACK_BYTES = 512 << 10,
    MOST_LEAF_BYTES = MOST_STACK_BYTES + (256 << 10),
    MOST_COUNT_BYTES = 12 << 20,
    MOST_LABEL_SETS = 1024,
    MOST_LABEL_BYTES = 128 << 10,
    MOST_OVERFLOW_LABEL_BYTES = MOST_LABEL_BYTES + (16 << 10),
    MOST_NOTE_BYTES = 4096,
    MOST_THREADS = 32768,
    MOST_BRIEF_THREADS = 64, /* past this, those that have come and gone are summed by name */
};

/* A sample's key is this and its addresses; its values are the amount and the count. */
struct __attribute__((may_alias)) sample_head {
    uint32_t thread;
    uint16_t labels;
    uint16_t metric;
};

/* A count's key. A block is a callee with no caller. */
enum { COUNT_THREAD, COUNT_CALLER, COUNT_CALLEE, COUNT_WORDS };
#define NO_CALLER UINT64_MAX

static struct {
    struct wire_batch header;
    struct wire_heap heap;
    struct resident resident;
    uint32_t last_thread_id;
    size_t brief_threads;
    bool is_kept;
    uint64_t metrics; /* a bit for each that is in `samples` */
    struct vector threads;
    struct tally thread_sums; /* name -> position in `threads`, plus one */
    struct tally labels;      /* packed labels -> id */
    struct tally samples;
    struct tally counts;
    struct vector notes;
    char title[TITLE_SIZE]; /* the last that was told */
    uint32_t titled_thread; /* the id of the one that tells it in this batch, or 0 */
    const struct vector *repeated;
} batch;

void batch_start(int64_t now)
{
    bytes_zero(&batch, sizeof batch);
    names_start();
    batch_names_start();
    batch.header.number = 1;
    batch.header.start_ns = batch.header.active_ns = now;
}

void batch_free(void)
{
    vector_free(&batch.threads);
    vector_free(&batch.notes);
    tally_free(&batch.thread_sums);
    tally_free(&batch.labels);
    tally_free(&batch.samples);
    tally_free(&batch.counts);
    names_free();
    batch_names_free();
}

uint64_t batch_number(void)
{
    return batch.header.number;
}

static size_t thread_count(void)
{
    return batch.threads.size / sizeof(struct wire_thread);
}

static struct wire_thread *thread_at(size_t position)
{
    return (struct wire_thread *)(void *)batch.threads.bytes + position;
}

static bool place_in_sum(struct thread *thread, uint32_t *position)
{
    uint64_t name[WIRE_THREAD_NAME_SIZE / sizeof(uint64_t)] = {0};
    text_copy((char *)name, sizeof name,
              batch.thread_sums.count < MOST_BRIEF_THREADS ? thread->name : LABEL_OVERFLOW);
    struct tally_entry *sum = tally_get(&batch.thread_sums, name, LENGTH_OF(name), SIZE_MAX);
    if (sum && !sum->values[0]) {
        struct wire_thread *entry = vector_extend(&batch.threads, sizeof *entry);
        if (!entry)
            return false;
        entry->id = ++batch.last_thread_id;
        entry->started_ns = thread->started_ns;
        bytes_copy(entry->name, name, sizeof name);
        sum->values[0] = (int64_t)thread_count();
    }
    if (sum)
        *position = (uint32_t)sum->values[0] - 1;
    return sum != NULL;
}

static bool place_alone(struct thread *thread, uint32_t *position)
{
    struct wire_thread *entry = vector_extend(&batch.threads, sizeof *entry);
    if (!entry)
        return false;
    if (!thread->account.id)
        thread->account.id = ++batch.last_thread_id;
    entry->id = thread->account.id;
    entry->tid = (uint32_t)thread->tid;
    *position = (uint32_t)thread_count() - 1;
    return true;
}

static struct wire_thread *entry_of(struct thread *thread)
{
    thread = thread->account.replacement ? thread->account.replacement : thread;
    struct thread_account *account = &thread->account;
    if (account->batch != batch.header.number) {
        bool brief = !account->id && account->ended_ns;
        bool summed =
            (brief && ++batch.brief_threads > MOST_BRIEF_THREADS) || thread_count() >= MOST_THREADS;
        if (!(summed ? place_in_sum : place_alone)(thread, &account->entry))
            return NULL;
        account->batch = batch.header.number;
    }
    struct wire_thread *entry = thread_at(account->entry);
    if (entry->tid) {
        entry->started_ns = thread->started_ns;
        entry->ended_ns = account->ended_ns;
        bytes_copy(entry->name, account->name, sizeof entry->name);
    } else {
        entry->started_ns = LESSER(entry->started_ns, thread->started_ns);
        entry->ended_ns = GREATER(entry->ended_ns, GREATER(account->ended_ns, entry->started_ns));
    }
    return entry;
}

uint32_t batch_add_thread(struct thread *thread, int64_t user_ns, int64_t system_ns)
{
    struct wire_thread *entry = thread ? entry_of(thread) : NULL;
    if (!entry)
        return 0;
    entry->user_ns += (uint64_t)user_ns;
    entry->system_ns += (uint64_t)system_ns;
    return entry->id;
}

void batch_add_title(struct thread *thread, const char *title)
{
    if (!*title || text_equal(title, batch.title))
        return;
    batch.titled_thread = batch_add_thread(thread, 0, 0);
    text_copy(batch.title, sizeof batch.title, batch.titled_thread ? title : "");
}

#define PACKED_EACH(key, value, words, count)                                                      \
    for (const char *(key) = (const char *)(words), *(value);                                      \
         (key) < (const char *)((words) + (count)) && *(key) &&                                    \
         ((value) = (key) + text_length(key) + 1);                                                 \
         (key) = (value) + text_length(value) + 1)

static struct tally_entry *overflow_labels(const uint64_t *words, size_t count)
{
    static uint64_t packed[MOST_LABEL_WORDS];
    static struct labels labels;
    labels_set(&labels, NULL, NULL);
    PACKED_EACH (key, value, words, count)
        labels_set(&labels, key, LABEL_OVERFLOW);
    return tally_get(&batch.labels, packed, labels_pack_untitled(&labels, packed),
                     MOST_OVERFLOW_LABEL_BYTES);
}

static uint16_t labels_id(const uint64_t *words, size_t count)
{
    if (!count)
        return 0;
    size_t limit = batch.labels.count < MOST_LABEL_SETS ? MOST_LABEL_BYTES : 0;
    struct tally_entry *entry = tally_get(&batch.labels, words, count, limit);
    if (!entry)
        entry = overflow_labels(words, count);
    if (entry && !entry->values[0])
        entry->values[0] = (int64_t)batch.labels.count;
    return entry ? (uint16_t)entry->values[0] : 0;
}

/* Once stacks have used up their room, a new one keeps only its leaf. */
static struct tally_entry *entry_of_stack(uint64_t *key, size_t depth)
{
    struct tally_entry *entry = tally_get(&batch.samples, key, 1 + depth, MOST_STACK_BYTES);
    if (entry)
        return entry;
    key[2] = WIRE_MARKER_OVERFLOW;
    return tally_get(&batch.samples, key, 3, MOST_LEAF_BYTES);
}

void batch_add_sample_as(uint32_t thread_id, const struct batch_sample *sample)
{
    static uint64_t key[1 + WIRE_MAX_DEPTH];
    const struct metric *metric = metric_with_id(sample->metric);
    *(struct sample_head *)key = (struct sample_head){
        thread_id, labels_id(sample->labels, sample->label_words), (uint16_t)sample->metric};
    bytes_copy(key + 1, sample->addresses, sample->depth * sizeof *key);
    struct tally_entry *entry =
        metric->subject == SUBJECT_STACK
            ? entry_of_stack(key, sample->depth)
            : tally_get(&batch.samples, key, 1 + sample->depth, MOST_LEAF_BYTES);
    if (!entry) {
        if (!metric->is_of_timed_calls)
            batch.header.lost_samples += GREATER(sample->count, 1);
        else if (sample->metric == METRIC_LATENCY)
            batch.header.lost_calls += sample->count;
        return;
    }
    if (!batch_names_add(entry->key + 1, entry->words - 1))
        batch_add_note("some code is [unknown], since its names outgrew a batch");
    uint64_t *values = (uint64_t *)entry->values;
    amounts_merge_into(metric->merge, &values[0], &values[1], (uint64_t)sample->amount,
                       sample->count);
    batch.metrics |= UINT64_C(1) << sample->metric;
    backlog.needs_modules |=
        sample->depth > 1 || (sample->depth && WIRE_ADDRESS_MODULE(sample->addresses[0]));
}

static sample_watcher *enclosed_watcher;

void batch_watch_enclosed(sample_watcher *watcher)
{
    enclosed_watcher = watcher;
}

void batch_add_sample(struct thread *thread, const struct batch_sample *sample)
{
    if (sample->enclosing.each[0].ticket && enclosed_watcher)
        enclosed_watcher(thread, sample);
    if (batch.samples.entries.size >= MOST_STACK_BYTES && backlog_is_flowing())
        batch_seal();
    batch_add_sample_as(batch_add_thread(thread, 0, 0), sample);
}

bool batch_make_room(void)
{
    enum { RESERVE = 64 << 10 }; /* for a few of the deepest */
    return (batch.samples.entries.size < MOST_STACK_BYTES - RESERVE &&
            batch.labels.count < MOST_LABEL_SETS && batch.labels.entries.size < MOST_LABEL_BYTES) ||
           batch_seal();
}

static uint32_t listed_id(struct thread *thread)
{
    return thread->account.batch == batch.header.number ? thread_at(thread->account.entry)->id
                                                        : batch_add_thread(thread, 0, 0);
}

void batch_add_arc(struct thread *thread, uint64_t caller, uint64_t callee, uint64_t count)
{
    uint64_t key[COUNT_WORDS] = {listed_id(thread), caller, callee};
    /* A batch that is about to be sent has nothing to merge with. */
    struct tally_entry *entry = (backlog_is_flowing() ? tally_append : tally_get)(
        &batch.counts, key, COUNT_WORDS, MOST_COUNT_BYTES);
    if (!entry && batch.counts.count && batch_seal()) {
        key[COUNT_THREAD] = listed_id(thread);
        entry = tally_get(&batch.counts, key, COUNT_WORDS, MOST_COUNT_BYTES);
    }
    if (entry)
        entry->values[0] += (int64_t)count;
    else
        batch.header.lost_calls += count;
    backlog.needs_modules = true;
}

void batch_add_block(struct thread *thread, uint64_t address, uint64_t count)
{
    batch_add_arc(thread, NO_CALLER, address, count);
}

void batch_set_resident(struct resident resident)
{
    batch.resident = resident;
}

struct resident batch_resident(void)
{
    return batch.resident;
}

struct wire_heap *batch_heap(void)
{
    return &batch.heap;
}

void batch_repeat_frames(const struct vector *frames)
{
    batch.repeated = frames;
}

void batch_add_losses(uint64_t samples, uint64_t calls)
{
    batch.header.lost_samples += samples;
    batch.header.lost_calls += calls;
}

void batch_add_flag(enum wire_batch_flag flag)
{
    batch.header.flags |= flag;
}

#define NOTES_EACH(note)                                                                           \
    for (const char *(note) = batch.notes.bytes;                                                   \
         (note) && (note) < batch.notes.bytes + batch.notes.size; (note) += text_length(note) + 1)

void batch_add_note(const char *note)
{
    NOTES_EACH (known)
        if (text_equal(known, note))
            return;
    if (batch.notes.size < MOST_NOTE_BYTES)
        vector_append(&batch.notes, note, text_length(note) + 1);
}

void batch_keep(void)
{
    batch.is_kept = true;
}

bool batch_is_empty(void)
{
    return !batch.threads.size && !batch.samples.count && !batch.counts.count &&
           !batch.notes.size && !batch.header.lost_samples && !batch.header.lost_calls &&
           !batch.header.flags && !batch.is_kept && batch_names_is_empty();
}

void batch_note_idle(int64_t now)
{
    if (batch_is_empty())
        batch.header.active_ns = now;
}

static void write_thread(struct frame_writer *writer, const struct wire_thread *thread)
{
    size_t mark = frame_begin(writer, WIRE_THREAD, thread, sizeof *thread);
    if (thread->id == batch.titled_thread)
        frame_add_text(writer, batch.title);
    frame_end(writer, mark);
}

static void write_labels(struct frame_writer *writer, const struct tally_entry *entry)
{
    struct wire_labels labels = {(uint32_t)entry->values[0], 0};
    size_t size = 0;
    PACKED_EACH (key, value, entry->key, entry->words) {
        labels.count++;
        size += text_length(key) + text_length(value) + 2;
    }
    size_t mark = frame_begin(writer, WIRE_LABELS, &labels, sizeof labels);
    frame_add(writer, entry->key, size);
    frame_end(writer, mark);
}

static void write_sample(struct frame_writer *writer, const struct tally_entry *entry)
{
    const struct sample_head *head = (const void *)entry->key;
    if (!daemon_metrics_may_send(head->metric))
        return;
    bool is_added = head->metric >= FIRST_ADDED_METRIC;
    int64_t count = is_added ? entry->values[1] : LESSER(entry->values[1], UINT32_MAX);
    struct wire_sample sample = {.amount = (uint64_t)entry->values[0],
                                 .count = (uint32_t)count,
                                 .thread = head->thread,
                                 .labels = head->labels,
                                 .metric = head->metric,
                                 .count_high = (uint32_t)(count >> 32)};
    size_t mark = frame_begin(writer, is_added ? WIRE_AMOUNT : WIRE_SAMPLE, &sample,
                              is_added ? sizeof sample : offsetof(struct wire_sample, count_high));
    frame_add(writer, entry->key + 1, (entry->words - 1) * sizeof *entry->key);
    frame_end(writer, mark);
}

/* Counts arrive thread by thread, so a frame usually holds all of one thread's. */
static void write_counts(struct frame_writer *writer, enum wire_type type)
{
    struct wire_counts head = {0};
    size_t mark = 0;
    TALLY_EACH (entry, &batch.counts) {
        if ((entry->key[COUNT_CALLER] == NO_CALLER) != (type == WIRE_BLOCKS))
            continue;
        if (!mark || head.thread != entry->key[COUNT_THREAD]) {
            if (mark)
                frame_end(writer, mark);
            head.thread = (uint32_t)entry->key[COUNT_THREAD];
            mark = frame_begin(writer, type, &head, sizeof head);
        }
        struct wire_arc arc = {entry->key[COUNT_CALLER], entry->key[COUNT_CALLEE],
                               (uint64_t)entry->values[0]};
        struct wire_block block = {arc.callee, arc.count};
        if (type == WIRE_ARCS)
            frame_add(writer, &arc, sizeof arc);
        else
            frame_add(writer, &block, sizeof block);
    }
    if (mark)
        frame_end(writer, mark);
}

static bool write_batch(const struct wire_batch *header)
{
    struct frame_writer writer = {&backlog.frames, false};
    size_t mark = frame_begin(&writer, WIRE_BATCH, header, sizeof *header);
    if (settings[SETTING_HEAP] || batch.heap.flags)
        frame_end(&writer, frame_begin(&writer, WIRE_HEAP, &batch.heap, sizeof batch.heap));
    VECTOR_EACH (struct wire_thread, thread, &batch.threads)
        write_thread(&writer, thread);
    TALLY_EACH (entry, &batch.labels)
        write_labels(&writer, entry);
    batch_names_write(&writer);
    TALLY_EACH (entry, &batch.samples)
        write_sample(&writer, entry);
    write_counts(&writer, WIRE_ARCS);
    write_counts(&writer, WIRE_BLOCKS);
    if (batch.repeated && batch.repeated->size)
        frame_add(&writer, batch.repeated->bytes, batch.repeated->size);
    NOTES_EACH (note) {
        size_t note_mark = frame_begin(&writer, WIRE_NOTE, NULL, 0);
        frame_add_text(&writer, note);
        frame_end(&writer, note_mark);
    }
    daemon_metrics_write_notes(&writer, batch.metrics);
    frame_end(&writer, mark);
    return !writer.failed;
}

bool batch_seal(void)
{
    struct wire_batch header = batch.header;
    header.end_ns = GREATER(sys_now(), header.active_ns);
    header.end_realtime_ns = sys_clock(CLOCK_REALTIME);
    header.rate_hz = settings[SETTING_RATE];
    header.flags |= settings_batch_flags();
    header.resident_bytes = (uint64_t)batch.resident.bytes;
    if (header.end_ns >= FALLBACK_TIME || backlog_is_full() || !write_batch(&header))
        return false;
    backlog.sealed = header.number;

    batch.header = (struct wire_batch){
        .number = header.number + 1, .start_ns = header.end_ns, .active_ns = header.end_ns};
    batch.brief_threads = batch.metrics = 0;
    batch.titled_thread = 0;
    batch.is_kept = false;
    batch.heap.flags = 0;
    batch.heap.resident_change = batch.heap.shared_change = 0;
    vector_consume(&batch.threads, batch.threads.size);
    vector_consume(&batch.notes, batch.notes.size);
    tally_clear(&batch.thread_sums);
    tally_clear(&batch.labels);
    tally_clear(&batch.samples);
    tally_clear(&batch.counts);
    batch_names_clear();
    return true;
}
