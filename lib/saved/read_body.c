/* Rebuilds a profile from the sections of a saved file, trusting none of it.
 *
 * Each function reads one record. A value out of range fails the reader and yields 0, and the
 * profile is then thrown away. */
#include "lib/base/cleanup.h"
#include "lib/profile/points.h"
#include "lib/saved/body.h"

/* Well above what the agent and DWARF give. They bound the work that a small file can ask for. */
enum { MAX_STACK_FRAMES = 64 * WIRE_MAX_DEPTH, MAX_LABELS = 4096 };

/* So that no sum of them overflows. */
#define MAX_TOTAL (UINT64_C(1) << 63)

struct decoder {
    struct reader in;
    struct profile *profile;
    ARRAY(uint32_t) stack_frames; /* by stack id */
    uint64_t total_amounts;
    uint64_t total_moments;
    uint64_t total_thread_ns;
    uint64_t total_counts;
    bool has_unknown_parts;
};

static uint64_t number(struct decoder *decoder)
{
    return reader_varint(&decoder->in);
}

static void require(struct decoder *decoder, bool holds)
{
    decoder->in.failed |= !holds;
}

static uint64_t below(struct decoder *decoder, uint64_t limit)
{
    uint64_t value = number(decoder);
    require(decoder, value < limit);
    return value < limit ? value : 0;
}

static uint32_t id_below(struct decoder *decoder, size_t count)
{
    return (uint32_t)below(decoder, count);
}

static uint32_t word(struct decoder *decoder)
{
    return id_below(decoder, (size_t)UINT32_MAX + 1);
}

static uint32_t optional_id(struct decoder *decoder, size_t count)
{
    return id_below(decoder, count + 1) - 1;
}

static uint32_t string(struct decoder *decoder)
{
    return id_below(decoder, decoder->profile->strings.entries.count);
}

static uint32_t location(struct decoder *decoder)
{
    return id_below(decoder, decoder->profile->locations.count);
}

static uint32_t thread(struct decoder *decoder)
{
    return optional_id(decoder, decoder->profile->threads.count);
}

static uint32_t label_set(struct decoder *decoder)
{
    return id_below(decoder, decoder->profile->label_sets.entries.count);
}

static uint64_t part_of(struct decoder *decoder, uint64_t *total)
{
    uint64_t part = below(decoder, MAX_TOTAL - *total);
    *total += part;
    return part;
}

/* One that a later release added reads as METRIC_COUNT. */
static enum metric_id stack_metric(struct decoder *decoder, uint64_t id)
{
    const struct metric *metric = metric_with_id(id);
    decoder->has_unknown_parts |= !metric;
    require(decoder, !metric || metric->subject == SUBJECT_STACK);
    return metric ? metric_id_of(metric) : METRIC_COUNT;
}

/* Ids are positions, so a record that repeats an earlier one is wrong. */
static void read_string(struct decoder *decoder)
{
    size_t next = decoder->profile->strings.entries.count;
    require(decoder, profile_string(decoder->profile, reader_text(&decoder->in)) == next);
}

static void read_summary(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    profile->name = string(decoder);
    profile->from_ns = (int64_t)below(decoder, MAX_TOTAL);
    profile->to_ns = (int64_t)below(decoder, MAX_TOTAL);
    profile->counted_ns = below(decoder, MAX_TOTAL);
    profile->rate_hz = id_below(decoder, INT32_MAX);
    profile->lost_samples = number(decoder);
    profile->lost_calls = number(decoder);
    profile->metric = stack_metric(decoder, below(decoder, FIRST_ADDED_METRIC));
    profile->show_inlined = below(decoder, 2);
    require(decoder, profile->rate_hz && profile->from_ns <= profile->to_ns && !decoder->in.left);
}

static void read_note(struct decoder *decoder)
{
    uint32_t note = string(decoder);
    decoder->profile->failed |= !ARRAY_PUSH(&decoder->profile->notes, note);
}

static void read_label_set(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    size_t count = below(decoder, MAX_LABELS), next = profile->label_sets.entries.count;
    AUTO_FREE struct profile_label *labels = calloc(count + 1, sizeof *labels);
    profile->failed |= !labels;
    for (size_t i = 0; labels && i < count; i++) {
        labels[i].key = string(decoder);
        labels[i].value = string(decoder);
    }
    require(decoder, labels && profile_label_set(profile, labels, count) == next);
}

static void read_module(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    struct module_key key;
    reader_copy(&decoder->in, &key, sizeof key);
    require(decoder, !TABLE_FIND(&profile->modules, &key));
    struct profile_module *module = TABLE_INTERN(&profile->modules, &key);
    profile->failed |= !module;
    if (!module)
        return;
    module->path = string(decoder);
    module->build_id = string(decoder);
    uint64_t flags = number(decoder);
    module->executable = flags & SAVED_EXECUTABLE;
    module->hooked = flags & SAVED_HOOKED;
    module->patchable = flags & SAVED_PATCHABLE;
    module->lacks_names = flags & SAVED_LACKS_NAMES;
    module->has_stale_debug_file = flags & SAVED_STALE_DEBUG_FILE;
    module->is_go = flags & SAVED_GO;
    module->kind = (uint16_t)(flags >> SAVED_KIND_SHIFT);
    module->text_start = number(decoder);
    module->text_end = number(decoder);
    module->text_file_offset = number(decoder);
    module->entry = number(decoder);
    require(decoder, module->text_start <= module->text_end);
}

static void read_module_facts(struct decoder *decoder)
{
    uint32_t id = id_below(decoder, decoder->profile->modules.count);
    uint32_t facts = word(decoder), shared_debug_id = string(decoder);
    if (decoder->in.failed)
        return;
    decoder->profile->modules.items[id].facts = facts;
    decoder->profile->modules.items[id].shared_debug_id = shared_debug_id;
}

static void read_function(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    struct function_key key;
    key.name = string(decoder);
    key.module_path = string(decoder);
    require(decoder, !TABLE_FIND(&profile->functions, &key));
    struct profile_function *function = TABLE_INTERN(&profile->functions, &key);
    profile->failed |= !function;
    if (!function)
        return;
    function->symbol = string(decoder);
    function->module = optional_id(decoder, profile->modules.count);
    function->address = number(decoder);
    function->file = string(decoder);
    function->line = word(decoder);
    uint64_t flags = number(decoder);
    function->local = flags & SAVED_LOCAL;
    function->counted = flags & SAVED_COUNTED;
    function->counted_parts = (uint32_t)(flags >> SAVED_PARTS_SHIFT);
    require(decoder, function->counted_parts <= COUNTED_WHOLE);
}

static struct profile_frame read_frame(struct decoder *decoder)
{
    struct profile_frame frame;
    frame.function = id_below(decoder, decoder->profile->functions.count);
    frame.file = string(decoder);
    frame.line = word(decoder);
    return frame;
}

static void read_location(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    size_t next = profile->locations.count;
    uint32_t module = optional_id(decoder, profile->modules.count);
    require(decoder, profile_location(profile, module, number(decoder)) == next);
    uint32_t frame_count = id_below(decoder, MAX_STACK_FRAMES);
    require(decoder, frame_count);
    if (decoder->in.failed)
        return;
    profile->locations.items[next].first_frame = (uint32_t)profile->frames.count;
    profile->locations.items[next].frame_count = frame_count;
    for (uint32_t i = 0; i < frame_count && !decoder->in.failed; i++) {
        struct profile_frame frame = read_frame(decoder);
        profile->failed |= !ARRAY_PUSH(&profile->frames, frame);
    }
}

static void read_stack(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    uint32_t next = (uint32_t)profile->stacks.count;
    uint32_t distance = id_below(decoder, (size_t)next + 1), leaf = location(decoder);
    if (decoder->in.failed)
        return;
    uint32_t frames = profile->locations.items[leaf].frame_count +
                      (distance ? decoder->stack_frames.items[next - distance] : 0);
    require(decoder, frames < MAX_STACK_FRAMES &&
                         profile_stack(profile, distance ? next - distance : NO_ID, leaf) == next);
    profile->failed |= !ARRAY_PUSH(&decoder->stack_frames, frames);
}

static void read_thread(struct decoder *decoder)
{
    struct profile_thread record = {0};
    record.pid = word(decoder);
    record.tid = word(decoder);
    record.name = string(decoder);
    record.executable = string(decoder);
    record.live = below(decoder, 2);
    record.user_ns = part_of(decoder, &decoder->total_thread_ns);
    record.system_ns = part_of(decoder, &decoder->total_thread_ns);
    record.wall_ns = part_of(decoder, &decoder->total_thread_ns);
    profile_add_thread(decoder->profile, &record);
}

static struct sample_key read_sample_key(struct decoder *decoder)
{
    struct sample_key key;
    key.stack = id_below(decoder, decoder->profile->stacks.count);
    key.thread = thread(decoder);
    key.labels = label_set(decoder);
    key.metric = stack_metric(decoder, number(decoder));
    return key;
}

static uint64_t amount_of(struct decoder *decoder, struct sample_key key, uint64_t *total)
{
    uint64_t amount = part_of(decoder, total);
    return key.metric < METRIC_COUNT && merge_is_signed(metrics[key.metric].merge)
               ? sign_from_low_bit(amount)
               : amount;
}

static void read_sample(struct decoder *decoder)
{
    struct sample_key key = read_sample_key(decoder);
    uint64_t amount = amount_of(decoder, key, &decoder->total_amounts);
    uint64_t count = part_of(decoder, &decoder->total_counts);
    if (key.metric < METRIC_COUNT)
        profile_add_sample(decoder->profile, key, amount, count);
}

static void read_added_metric(struct decoder *decoder)
{
    enum metric_id metric = stack_metric(decoder, number(decoder));
    if (metric < METRIC_COUNT)
        decoder->profile->metric = metric;
}

static void read_arc(struct decoder *decoder)
{
    struct arc_key key;
    key.caller = location(decoder);
    key.callee = location(decoder);
    key.thread = thread(decoder);
    key.labels = label_set(decoder);
    profile_add_arc(decoder->profile, key, part_of(decoder, &decoder->total_counts));
}

static void read_block(struct decoder *decoder)
{
    struct block_key key;
    key.location = location(decoder);
    key.thread = thread(decoder);
    key.labels = label_set(decoder);
    profile_add_block(decoder->profile, key, part_of(decoder, &decoder->total_counts));
}

static void read_block_line(struct decoder *decoder)
{
    struct profile_block_line line;
    line.location = location(decoder);
    line.frame = read_frame(decoder);
    decoder->profile->failed |= !ARRAY_PUSH(&decoder->profile->block_lines, line);
}

static void read_thread_details(struct decoder *decoder)
{
    uint32_t id = id_below(decoder, decoder->profile->threads.count);
    if (decoder->in.failed)
        return;
    struct profile_thread *record = &decoder->profile->threads.items[id];
    record->has_queued = below(decoder, 2);
    record->queued_ns = part_of(decoder, &decoder->total_thread_ns);
    record->title = string(decoder);
    record->source = word(decoder);
}

static void read_point_end(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    int64_t from_ns = profile_point_start(profile, profile->point_ends.count);
    int64_t to_ns = from_ns + (int64_t)below(decoder, (uint64_t)(profile->to_ns - from_ns) + 1);
    profile->failed |= !ARRAY_PUSH(&profile->point_ends, to_ns);
}

static void read_moment(struct decoder *decoder)
{
    struct moment_key key = {.sample = read_sample_key(decoder)};
    key.point = id_below(decoder, decoder->profile->point_ends.count);
    uint64_t amount = amount_of(decoder, key.sample, &decoder->total_moments);
    if (key.sample.metric < METRIC_COUNT)
        profile_add_moment(decoder->profile, key, amount);
}

static void read_heap(struct decoder *decoder)
{
    struct profile_heap heap = {.interval = word(decoder)};
    heap.widest_interval = word(decoder);
    heap.watched_ns = (int64_t)below(decoder, MAX_TOTAL);
    heap.stopped_ns = (int64_t)below(decoder, MAX_TOTAL);
    heap.ended_ns = (int64_t)below(decoder, MAX_TOTAL);
    heap.lacks_history = below(decoder, 2);
    heap.sampled_change = sign_from_low_bit(number(decoder));
    heap.resident_change = sign_from_low_bit(number(decoder));
    heap.shared_change = sign_from_low_bit(number(decoder));
    profile_heap_merge(&decoder->profile->heap, &heap);
}

static void read_resident(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    uint64_t bytes = number(decoder);
    require(decoder, profile->resident.count < profile->point_ends.count);
    profile->failed |= !ARRAY_PUSH(&profile->resident, bytes);
}

static const struct {
    const char *name;
    void (*read_record)(struct decoder *decoder);
} sections[SAVED_SECTION_END] = {
    [SAVED_STRINGS] = {"names", read_string},
    [SAVED_SUMMARY] = {"summary", read_summary},
    [SAVED_NOTES] = {"notes", read_note},
    [SAVED_LABEL_SETS] = {"labels", read_label_set},
    [SAVED_MODULES] = {"modules", read_module},
    [SAVED_FUNCTIONS] = {"functions", read_function},
    [SAVED_LOCATIONS] = {"locations", read_location},
    [SAVED_STACKS] = {"stacks", read_stack},
    [SAVED_THREADS] = {"threads", read_thread},
    [SAVED_SAMPLES] = {"samples", read_sample},
    [SAVED_ARCS] = {"calls", read_arc},
    [SAVED_BLOCKS] = {"block counts", read_block},
    [SAVED_BLOCK_LINES] = {"block lines", read_block_line},
    [SAVED_ADDED_SAMPLES] = {"added samples", read_sample},
    [SAVED_ADDED_METRIC] = {"metric", read_added_metric},
    [SAVED_MODULE_FACTS] = {"facts of modules", read_module_facts},
    [SAVED_THREAD_DETAILS] = {"details of threads", read_thread_details},
    [SAVED_POINT_ENDS] = {"timeline", read_point_end},
    [SAVED_MOMENTS] = {"timeline's amounts", read_moment},
    [SAVED_HEAP] = {"heap", read_heap},
    [SAVED_RESIDENT] = {"resident memory", read_resident},
};

static void decoder_free(struct decoder *decoder)
{
    ARRAY_FREE(&decoder->stack_frames);
}

const char *saved_read_body(struct reader *body, struct profile *profile)
{
    CLEANUP(decoder_free) struct decoder decoder = {.profile = profile};
    uint64_t previous = 0;
    while (body->left) {
        uint64_t section = reader_varint(body), size = reader_varint(body);
        decoder.in = reader_of(reader_take(body, size), size);
        bool is_in_order =
            previous < SAVED_FIRST_OPTIONAL - 1 ? section == previous + 1 : section > previous;
        if (body->failed || !is_in_order)
            return "list of sections";
        previous = section;
        decoder.has_unknown_parts |= section >= SAVED_SECTION_END;
        if (section >= SAVED_SECTION_END)
            continue;
        while (decoder.in.left && !decoder.in.failed && !profile->failed)
            sections[section].read_record(&decoder);
        if (decoder.in.failed || profile->failed)
            return sections[section].name;
    }
    if (decoder.has_unknown_parts)
        profile_note(profile, "This profile is from a later release, and what this one does not "
                              "know of it is left out. Use a newer gprofctl to see all of it.");
    return previous >= SAVED_FIRST_OPTIONAL - 1 ? NULL : "list of sections";
}
