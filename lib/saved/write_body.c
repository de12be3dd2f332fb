/* Writes a profile's tables as the sections of a saved file. */
#include "lib/profile/points.h"
#include "lib/saved/body.h"

#define PUT(out, ...)                                                                              \
    put_numbers(out, (const uint64_t[]){__VA_ARGS__}, LENGTH_OF(((const uint64_t[]){__VA_ARGS__})))

static void put_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_varint(out, numbers[i]);
}

static uint64_t optional(uint32_t id)
{
    return id == NO_ID ? 0 : (uint64_t)id + 1;
}

/* Here and in the label sets, entry 0 is always the empty one, and is left out. */
static void write_strings(struct buffer *out, const struct profile *profile)
{
    for (uint32_t id = 1; id < profile->strings.entries.count; id++)
        buffer_append(out, profile_text(profile, id), strlen(profile_text(profile, id)) + 1);
}

static void write_summary(struct buffer *out, const struct profile *profile)
{
    PUT(out, profile->name, (uint64_t)profile->from_ns, (uint64_t)profile->to_ns,
        profile->counted_ns, profile->rate_hz, profile->lost_samples, profile->lost_calls,
        profile->metric < FIRST_ADDED_METRIC ? profile->metric : 0, profile->show_inlined);
}

static void write_notes(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (note, &profile->notes)
        PUT(out, *note);
}

static void write_label_sets(struct buffer *out, const struct profile *profile)
{
    for (uint32_t set = 1; set < profile->label_sets.entries.count; set++) {
        size_t count;
        const struct profile_label *labels = profile_labels(profile, set, &count);
        PUT(out, count);
        for (size_t i = 0; i < count; i++)
            PUT(out, labels[i].key, labels[i].value);
    }
}

static void write_modules(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (module, &profile->modules) {
        unsigned flags = (module->executable ? SAVED_EXECUTABLE : 0) |
                         (module->hooked ? SAVED_HOOKED : 0) |
                         (module->patchable ? SAVED_PATCHABLE : 0) |
                         (module->lacks_names ? SAVED_LACKS_NAMES : 0) |
                         (module->has_stale_debug_file ? SAVED_STALE_DEBUG_FILE : 0) |
                         (module->is_go ? SAVED_GO : 0) | module->kind << SAVED_KIND_SHIFT;
        buffer_append(out, &module->key, sizeof module->key);
        PUT(out, module->path, module->build_id, flags, module->text_start, module->text_end,
            module->text_file_offset, module->entry);
    }
}

static void write_functions(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (function, &profile->functions) {
        unsigned flags = (function->local ? SAVED_LOCAL : 0) |
                         (function->counted ? SAVED_COUNTED : 0) |
                         function->counted_parts << SAVED_PARTS_SHIFT;
        PUT(out, function->key.name, function->key.module_path, function->symbol,
            optional(function->module), function->address, function->file, function->line, flags);
    }
}

static void write_frame(struct buffer *out, const struct profile_frame *frame)
{
    PUT(out, frame->function, frame->file, frame->line);
}

static void write_locations(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (location, &profile->locations) {
        PUT(out, optional((uint32_t)location->key.module), location->key.address,
            location->frame_count);
        for (uint32_t i = 0; i < location->frame_count; i++)
            write_frame(out, &profile->frames.items[location->first_frame + i]);
    }
}

/* A parent is usually the stack just before, so the distance to it compresses well. */
static void write_stacks(struct buffer *out, const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->stacks.count; id++) {
        struct stack_key at = profile->stacks.items[id].key;
        PUT(out, at.parent == NO_ID ? 0 : id - at.parent, at.location);
    }
}

static void write_threads(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (thread, &profile->threads)
        PUT(out, thread->pid, thread->tid, thread->name, thread->executable, thread->live,
            thread->user_ns, thread->system_ns, thread->wall_ns);
}

static uint64_t amount_of(struct sample_key key, uint64_t amount)
{
    return merge_is_signed(metrics[key.metric].merge) ? sign_to_low_bit(amount) : amount;
}

static void write_some_samples(struct buffer *out, const struct profile *profile, bool added)
{
    ARRAY_EACH (sample, &profile->samples)
        if ((sample->key.metric >= FIRST_ADDED_METRIC) == added)
            PUT(out, sample->key.stack, optional(sample->key.thread), sample->key.labels,
                sample->key.metric, amount_of(sample->key, sample->amount), sample->count);
}

static void write_samples(struct buffer *out, const struct profile *profile)
{
    write_some_samples(out, profile, false);
}

static void write_added_samples(struct buffer *out, const struct profile *profile)
{
    write_some_samples(out, profile, true);
}

static void write_added_metric(struct buffer *out, const struct profile *profile)
{
    if (profile->metric >= FIRST_ADDED_METRIC)
        PUT(out, profile->metric);
}

static void write_arcs(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (arc, &profile->arcs)
        PUT(out, arc->key.caller, arc->key.callee, optional(arc->key.thread), arc->key.labels,
            arc->count);
}

static void write_blocks(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (block, &profile->blocks)
        PUT(out, block->key.location, optional(block->key.thread), block->key.labels, block->count);
}

static void write_block_lines(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (line, &profile->block_lines) {
        PUT(out, line->location);
        write_frame(out, &line->frame);
    }
}

static void write_thread_details(struct buffer *out, const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        if (thread->has_queued || thread->title || thread->source)
            PUT(out, id, thread->has_queued, thread->queued_ns, thread->title, thread->source);
    }
}

/* Each is the distance from the one before, or from the start of the stretch. */
static void write_point_ends(struct buffer *out, const struct profile *profile)
{
    for (size_t point = 0; point < profile->point_ends.count; point++)
        PUT(out,
            (uint64_t)(profile->point_ends.items[point] - profile_point_start(profile, point)));
}

static void write_moments(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (moment, &profile->moments) {
        struct sample_key key = moment->key.sample;
        PUT(out, key.stack, optional(key.thread), key.labels, key.metric, moment->key.point,
            amount_of(key, moment->amount));
    }
}

static void write_module_facts(struct buffer *out, const struct profile *profile)
{
    ARRAY_EACH (module, &profile->modules)
        if (module->facts)
            PUT(out, TABLE_ID(&profile->modules, module), module->facts, module->shared_debug_id);
}

static void write_heap(struct buffer *out, const struct profile *profile)
{
    const struct profile_heap *heap = &profile->heap;
    if (heap->interval)
        PUT(out, heap->interval, heap->widest_interval, (uint64_t)heap->watched_ns,
            (uint64_t)heap->stopped_ns, (uint64_t)heap->ended_ns, heap->lacks_history,
            sign_to_low_bit(heap->sampled_change), sign_to_low_bit(heap->resident_change),
            sign_to_low_bit(heap->shared_change));
}

static void write_resident(struct buffer *out, const struct profile *profile)
{
    put_numbers(out, profile->resident.items, profile->resident.count);
}

void saved_write_body(struct buffer *out, const struct profile *profile)
{
    static void (*const writers[SAVED_SECTION_END])(struct buffer *, const struct profile *) = {
        [SAVED_STRINGS] = write_strings,
        [SAVED_SUMMARY] = write_summary,
        [SAVED_NOTES] = write_notes,
        [SAVED_LABEL_SETS] = write_label_sets,
        [SAVED_MODULES] = write_modules,
        [SAVED_FUNCTIONS] = write_functions,
        [SAVED_LOCATIONS] = write_locations,
        [SAVED_STACKS] = write_stacks,
        [SAVED_THREADS] = write_threads,
        [SAVED_SAMPLES] = write_samples,
        [SAVED_ARCS] = write_arcs,
        [SAVED_BLOCKS] = write_blocks,
        [SAVED_BLOCK_LINES] = write_block_lines,
        [SAVED_ADDED_SAMPLES] = write_added_samples,
        [SAVED_ADDED_METRIC] = write_added_metric,
        [SAVED_MODULE_FACTS] = write_module_facts,
        [SAVED_THREAD_DETAILS] = write_thread_details,
        [SAVED_POINT_ENDS] = write_point_ends,
        [SAVED_MOMENTS] = write_moments,
        [SAVED_HEAP] = write_heap,
        [SAVED_RESIDENT] = write_resident,
    };
    AUTO_BUFFER struct buffer records = {0};
    for (unsigned section = SAVED_STRINGS; section < SAVED_SECTION_END; section++) {
        buffer_truncate(&records, 0);
        writers[section](&records, profile);
        if (section >= SAVED_FIRST_OPTIONAL && !records.size)
            continue;
        PUT(out, section, records.size);
        buffer_append(out, records.data, records.size);
    }
    out->failed |= records.failed;
}
