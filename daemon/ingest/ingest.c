/* Applies a batch in two steps. The first finds the series that each part adds to, which may fail,
 * and changes no total. The second adds, and cannot fail. */
#include "daemon/ingest/ingest.h"

#include "daemon/ingest/plan.h"
#include "daemon/ingest/timed_calls.h"
#include "daemon/modules/module_store.h"
#include "daemon/runs/recording.h"
#include "lib/base/cleanup.h"

enum {
    KEPT_FLAGS = WIRE_BATCH_PAUSED | WIRE_BATCH_WALL | WIRE_BATCH_COUNTING | WIRE_BATCH_WALL_DENIED,
    ADDITIONS_AHEAD = 16,
    MAX_KEPT_ADDITIONS = 1 << 16,
};

/* From the agent's monotonic clock. */
static int64_t since_epoch(const struct ingest *ingest, int64_t ns)
{
    uint64_t age = interval(ns, ingest->batch.end_ns);
    return age < (uint64_t)ingest->end_ns ? ingest->end_ns - (int64_t)age : 0;
}

/* A sample of the heap comes under several metrics, and counts once. */
static uint32_t samples_in(const struct wire_sample *sample)
{
    const struct metric *metric = metric_with_id(sample->metric);
    bool is_repeat = metric && metric->is_of_heap && sample->metric != METRIC_ALLOC;
    return is_repeat || (metric && metric->is_of_timed_calls) ? 0 : sample->count;
}

static bool plan_sample(struct ingest *ingest, const struct frame *frame)
{
    struct wire_sample sample;
    frame_structure(frame, &sample, sizeof sample);
    const struct metric *metric = metric_with_id(sample.metric);
    if (!metric || metric->merge == MERGE_CHANGE) {
        ingest->has_unknown_parts = true;
        return true;
    }
    const struct label_set *labels = sample.labels && metric->subject == SUBJECT_STACK
                                         ? TABLE_FIND(&ingest->labels, &sample.labels)
                                         : NULL;
    struct series_key key = {sample.metric, thread_of(ingest, sample.thread), 0,
                             labels ? labels->text : 0};
    struct amounts amounts = {sample.amount, wire_sample_count(&sample)};
    if (metric->merge == MERGE_LEVEL) {
        key.thread = thread_of(ingest, 0);
        key.detail = level_detail_of(ingest, sample.thread, key.detail);
    }
    ingest->cpu_ns += metric->is_cpu_time ? sample.amount : 0;
    ingest->has_timed_calls |= metric->is_of_timed_calls;
    ingest->totals.samples += samples_in(&sample);
    return plan_measurement(ingest, key, (const void *)frame->tail.next,
                            frame->tail.left / sizeof(uint64_t), amounts);
}

static bool plan_counts(struct ingest *ingest, const struct frame *frame)
{
    struct wire_counts counts;
    frame_structure(frame, &counts, sizeof counts);
    const struct metric *metric = frame_counts_metric(frame);
    struct series_key key = {metric_id_of(metric), thread_of(ingest, counts.thread), 0, 0};
    const uint64_t *words = (const void *)frame->tail.next;
    size_t end = frame->tail.left / sizeof *words, addresses = fewest_addresses(metric);
    for (size_t at = 0, width = addresses + 1; at < end; at += width) {
        struct amounts amounts = {words[at + addresses], 0};
        if (amounts.first && !plan_measurement(ingest, key, words + at, addresses, amounts))
            return false;
    }
    return true;
}

static bool plan_thread(struct ingest *ingest, const struct frame *frame)
{
    struct wire_thread thread;
    frame_structure(frame, &thread, sizeof thread);
    struct window life = {since_epoch(ingest, thread.started_ns),
                          thread.ended_ns ? since_epoch(ingest, thread.ended_ns) : FOREVER};
    bool is_brief = is_whole_life(ingest);
    ingest->last_wire_thread = thread.id;
    struct reader tail = frame->tail;
    ingest->last_thread =
        threads_update(ingest->stream, &thread, life, reader_text(&tail), is_brief);
    return ingest->last_thread != NO_ID && ARRAY_PUSH(&ingest->scratch->threads, thread.id) &&
           plan_sum(ingest, (struct series_key){SERIES_TIME, ingest->last_thread, 0, 0},
                    (struct amounts){thread.user_ns, thread.system_ns});
}

static bool plan_labels(struct ingest *ingest, const struct frame *frame)
{
    struct wire_labels labels;
    frame_structure(frame, &labels, sizeof labels);
    struct label_set *set = TABLE_INTERN(&ingest->labels, &labels.id);
    if (set)
        set->text = labels_intern(&ingest->recording->labels, ingest->catalog,
                                  (struct bytes){(const char *)frame->tail.next, frame->tail.left});
    return set && set->text != NO_ID;
}

static bool plan_sentence(struct ingest *ingest, const char *text)
{
    return plan_for_process(ingest, SERIES_NOTE, catalog_text(ingest->catalog, text, strlen(text)),
                            (struct amounts){1, 0});
}

static bool plan_note(struct ingest *ingest, struct frame frame)
{
    struct wire_note note;
    frame_structure(&frame, &note, sizeof note);
    const char *text = reader_text(&frame.tail);
    if (note.unless_metric && metric_with_id(note.unless_metric))
        return true;
    if (pool_find(&ingest->catalog->texts, text, strlen(text)) == NO_ID &&
        ingest->recording->notes++ >= MAX_NOTES)
        text = "It had too many different notes, and some are left out.";
    return plan_sentence(ingest, text);
}

static bool plan_unknown_parts(struct ingest *ingest)
{
    return !(ingest->has_unknown_parts || ingest->names.has_unknown_kind ||
             ingest->stream->sends_unknown_frames) ||
           plan_sentence(ingest, "Its agent is newer than gprofd, and sent data that gprofd does "
                                 "not know and leaves out. Upgrade gprofd and restart it.");
}

static bool plan_part(struct ingest *ingest, const struct frame *part)
{
    if (part->type == WIRE_SAMPLE || part->type == WIRE_AMOUNT)
        return plan_sample(ingest, part);

    /* Another part may change what their addresses mean. */
    if (!plan_queued_measurements(ingest))
        return false;
    switch (part->type) {
    case WIRE_ARCS:
    case WIRE_BLOCKS:
        return plan_counts(ingest, part);
    case WIRE_COUNTED:
        return plan_counted_code(ingest, part);
    case WIRE_THREAD:
        return plan_thread(ingest, part);
    case WIRE_HEAP:
        return plan_heap(ingest, part);
    case WIRE_LABELS:
        return plan_labels(ingest, part);
    case WIRE_NOTE:
        return plan_note(ingest, *part);
    case WIRE_NAMED_MODULE:
    case WIRE_NAME:
        return batch_names_take(&ingest->names, *part);
    default:
        ingest->has_unknown_parts = true;
        return true;
    }
}

static bool plan_losses(struct ingest *ingest)
{
    return plan_for_process(
        ingest, SERIES_LOST, 0,
        (struct amounts){ingest->totals.lost_samples, ingest->totals.lost_calls});
}

static bool plan_batch(struct ingest *ingest, struct reader parts)
{
    struct run *run = ingest->stream->run;
    struct recording *recording =
        recording_for(run, ingest->end_ns,
                      run->recording ? module_map_unbound(ingest->modules, run->recording->id) : 0);
    if (!recording || !module_map_bind(ingest->modules, &recording->catalog, recording->id))
        return false;
    ingest->recording = recording;
    ingest->catalog = &recording->catalog;
    ingest->names = (struct batch_names){
        .owner = run->row.owner, .modules = ingest->modules, .catalog = ingest->catalog};
    for (struct frame part; frame_next(&parts, &part);)
        if (!plan_part(ingest, &part))
            return false;
    return plan_queued_measurements(ingest) && plan_counted_time(ingest) && plan_losses(ingest) &&
           plan_unknown_parts(ingest);
}

static void count_as_lost(struct user_totals *totals, const struct frame *part)
{
    if (part->type == WIRE_SAMPLE || part->type == WIRE_AMOUNT) {
        struct wire_sample sample;
        frame_structure(part, &sample, sizeof sample);
        totals->lost_samples += samples_in(&sample);
        totals->lost_calls += sample.metric == METRIC_LATENCY ? wire_sample_count(&sample) : 0;
    } else if (part->type == WIRE_ARCS || part->type == WIRE_BLOCKS) {
        const uint64_t *words = (const void *)part->tail.next;
        size_t addresses = fewest_addresses(frame_counts_metric(part));
        for (size_t at = addresses; at < part->tail.left / sizeof *words; at += addresses + 1)
            totals->lost_calls += words[at];
    }
}

/* With no room for a batch, only its size is kept, in one series that the whole run shares. */
static bool plan_dropping(struct ingest *ingest, struct reader parts)
{
    struct run *run = ingest->stream->run;
    ingest->recording = run->recording ? run->recording : recording_for(run, ingest->end_ns, 0);
    if (!ingest->recording)
        return false;
    ingest->catalog = &ingest->recording->catalog;
    ingest->last_thread = catalog_thread(ingest->catalog, 0, 0);
    for (struct frame part; frame_next(&parts, &part);) {
        count_as_lost(&ingest->totals, &part);
        if (part.type == WIRE_HEAP && !plan_dropped_heap(ingest))
            return false;
    }
    return plan_losses(ingest);
}

static struct conditions conditions_of(const struct ingest *ingest)
{
    const struct stream *stream = ingest->stream;
    struct conditions conditions = {ingest->batch.rate_hz, 0, ingest->batch.flags & KEPT_FLAGS,
                                    stream->run->resident_bytes};
    if (stream->tick_hz < conditions.rate_hz && !(ingest->batch.flags & WIRE_BATCH_KERNEL))
        conditions.tick_hz = stream->tick_hz;
    return conditions;
}

static void add_to_totals(const struct ingest *ingest, struct run *run)
{
    struct user *owner = run->owner;
    owner->totals.batches++;
    owner->totals.samples += ingest->totals.samples;
    owner->totals.lost_samples += ingest->totals.lost_samples;
    owner->totals.lost_calls += ingest->totals.lost_calls;
    if (run_name_counter(run) != NO_ID)
        owner->cpu_ns.items[run->name_counter] += ingest->cpu_ns;
    run->row.cpu_ns += ingest->cpu_ns;
}

static void apply(const struct ingest *ingest)
{
    struct stream *stream = ingest->stream;
    struct slice *slice = &ingest->recording->slice;
    const struct addition *additions = ingest->scratch->additions.items;
    for (size_t i = 0, count = ingest->scratch->additions.count; i < count; i++) {
        if (i + ADDITIONS_AHEAD < count)
            __builtin_prefetch(&slice->amounts.items[additions[i + ADDITIONS_AHEAD].series]);
        slice_add(slice, additions[i].series, additions[i].amounts, additions[i].merge);
    }
    if (ingest->batch.resident_bytes)
        stream_set_resident(stream, ingest->batch.resident_bytes);
    conditions_merge(&slice->conditions, conditions_of(ingest));
    threads_release(stream, ingest->scratch->threads.items, ingest->scratch->threads.count);

    stream->row.batch = ingest->batch.number;
    stream->row.cpu_ns += ingest->cpu_ns;
    stream->row.seen_ns = later(stream->row.seen_ns, ingest->end_ns);
    stream->last_flags = ingest->batch.flags;
    stream->is_paused = ingest->batch.flags & WIRE_BATCH_PAUSED;
    stream->run->counts_from_launch |= (ingest->batch.flags & WIRE_BATCH_COUNTING) != 0;
    stream->run->has_had_patchable |= ingest->modules->patchable_count != 0;
    stream_changed(stream);
    add_to_totals(ingest, stream->run);

    int64_t from_ns = since_epoch(ingest, later(ingest->batch.start_ns, ingest->batch.active_ns));
    recording_extend(stream->run, (struct window){from_ns, ingest->end_ns}, ingest->cpu_ns);
}

bool ingest_batch(struct stream *stream, struct module_map *modules, struct frame frame,
                  struct ingest_scratch *scratch, struct error *error)
{
    struct ingest ingest = {.stream = stream, .modules = modules, .scratch = scratch};
    if (!frame_read_batch(frame, &ingest.batch, error))
        return false;
    if (ingest.batch.number == stream->row.batch)
        stream->last_flags = ingest.batch.flags;
    if (ingest.batch.number <= stream->row.batch)
        return true;
    ingest.end_ns = later(1, earlier(ingest.batch.end_realtime_ns, realtime_ns()));
    ingest.last_thread = NO_ID;
    ingest.totals.lost_samples = ingest.batch.lost_samples;
    ingest.totals.lost_calls = ingest.batch.lost_calls;

    bool has_room = recording_has_room(stream->run);
    bool is_planned = (has_room ? plan_batch : plan_dropping)(&ingest, frame.tail) &&
                      slice_reserve(&ingest.recording->slice, ingest.catalog->series.count);
    if (is_planned)
        apply(&ingest);
    if (is_planned && ingest.has_timed_calls)
        timed_calls_add(stream->run, modules, frame.tail);
    table_free(&ingest.labels);
    table_free(&ingest.names.table);
    scratch->additions.count = scratch->threads.count = 0;
    if (scratch->additions.capacity > MAX_KEPT_ADDITIONS)
        ingest_scratch_free(scratch);
    return is_planned || error_no_memory(error);
}

bool ingest_module(struct stream *stream, struct module_map *modules, struct module_store *store,
                   const struct module_frame *module, int file, int debug_file, struct error *error)
{
    if (module->fixed.kind != MODULE_KIND_ELF) {
        stream->sends_unknown_frames = true;
        cleanup_close(&file);
        cleanup_close(&debug_file);
        return true;
    }
    struct module_offer offer = {.owner = stream->run->row.owner,
                                 .identity = &module->fixed,
                                 .path = module->path,
                                 .image = module->image,
                                 .file = file,
                                 .debug_file = debug_file};
    struct module_key key = module_store_add(store, &offer);
    return module_map_define(modules, &module->fixed, module->path, &key) || error_no_memory(error);
}

void ingest_scratch_free(struct ingest_scratch *scratch)
{
    ARRAY_FREE(&scratch->additions);
    ARRAY_FREE(&scratch->threads);
}
