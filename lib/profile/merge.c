/* Adds one profile to a sum, table by table. Each step fills the map of ids that later ones use. */
#include "lib/profile/merge.h"

#include <math.h>

#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/profile/points.h"

enum { MAX_JOINED_NAMES = 3 };

/* Each map is by the added profile's id, and holds the sum's. */
struct addition {
    struct merger *merger;
    struct profile *sum;
    const struct profile *from;
    uint32_t *label_sets, *modules, *paths, *functions, *locations, *stacks;
    uint32_t first_thread;
};

static uint32_t string_of(const struct addition *a, uint32_t string)
{
    return profile_string(a->sum, profile_text(a->from, string));
}

static uint32_t mapped(const uint32_t *map, uint64_t id)
{
    return id == NO_ID ? NO_ID : map[id];
}

static uint32_t thread_of(const struct addition *a, uint32_t thread)
{
    return thread == NO_ID ? NO_ID : a->first_thread + thread;
}

/* A heap that was sampled may be empty. */
static uint32_t recorded_metrics(const struct profile *profile)
{
    uint32_t recorded = 0;
    for (uint32_t id = 0; id < METRIC_COUNT; id++)
        recorded |= (uint32_t)(metrics[id].is_of_heap && profile->heap.interval) << id;
    ARRAY_EACH (sample, &profile->samples)
        recorded |= 1U << sample->key.metric;
    return recorded;
}

static void add_summary(struct addition *a)
{
    struct profile *sum = a->sum;
    const struct profile *from = a->from;
    const char *name = profile_text(from, from->name);
    bool is_first = !a->merger->names.entries.count;
    sum->failed |= pool_intern(&a->merger->names, name, strlen(name)) == NO_ID;
    sum->from_ns = is_first ? from->from_ns : earlier(sum->from_ns, from->from_ns);
    sum->to_ns = later(sum->to_ns, from->to_ns);
    sum->rate_hz = is_first || from->rate_hz > sum->rate_hz ? from->rate_hz : sum->rate_hz;
    sum->counted_ns = amounts_merged(MERGE_MAXIMUM, sum->counted_ns, from->counted_ns);
    sum->lost_samples = amounts_merged(MERGE_SUM, sum->lost_samples, from->lost_samples);
    sum->lost_calls = amounts_merged(MERGE_SUM, sum->lost_calls, from->lost_calls);
    profile_heap_merge(&sum->heap, &from->heap);
    uint32_t recorded = recorded_metrics(from);
    a->merger->metrics_in_some |= recorded;
    a->merger->metrics_not_in_all |= ~recorded;
    ARRAY_EACH (note, &from->notes)
        profile_note(sum, "%s", profile_text(from, *note));
}

static void add_label_sets(struct addition *a)
{
    AUTO_ARRAY ARRAY(struct profile_label) copy = {0};
    for (uint32_t set = 0; set < a->from->label_sets.entries.count; set++) {
        size_t count;
        const struct profile_label *labels = profile_labels(a->from, set, &count);
        copy.count = 0;
        for (size_t i = 0; i < count; i++) {
            struct profile_label label = {string_of(a, labels[i].key),
                                          string_of(a, labels[i].value)};
            a->sum->failed |= !ARRAY_PUSH(&copy, label);
        }
        a->label_sets[set] = profile_label_set(a->sum, copy.items, copy.count);
    }
}

/* libfoo.so.1.2 in one place is libfoo.so.1.3 in another. */
static bool have_one_name(const char *path, const char *other)
{
    const char *name = basename(path), *version = strstr(name, ".so.");
    return version ? !strncmp(name, basename(other), (size_t)(version - name) + strlen(".so."))
                   : !strcmp(name, basename(other));
}

/* The path that the sum already has for a module of this name, so that their functions meet. */
static uint32_t shared_path(const struct profile *sum, size_t earlier_modules, uint32_t path)
{
    uint32_t shared = path;
    for (size_t id = earlier_modules; id--;) {
        uint32_t known = sum->modules.items[id].path;
        if (known == path)
            return path;
        if (have_one_name(profile_text(sum, path), profile_text(sum, known)))
            shared = known;
    }
    return shared;
}

/* Keys are unique only within one machine. */
static struct profile_module *module_like(struct profile *sum, struct profile_module module)
{
    for (;;) {
        size_t known = sum->modules.count;
        struct profile_module *found = TABLE_INTERN(&sum->modules, &module.key);
        if (found && sum->modules.count > known)
            *found = module;
        if (!found || (found->path == module.path && found->kind == module.kind &&
                       found->build_id == module.build_id && found->text_end == module.text_end))
            return found;
        for (size_t i = 0; i < MODULE_KEY_SIZE && !++module.key.bytes[i];)
            i++;
    }
}

static void add_modules(struct addition *a)
{
    size_t earlier_modules = a->sum->modules.count;
    for (size_t id = 0; id < a->from->modules.count; id++) {
        struct profile_module module = a->from->modules.items[id];
        module.path = a->paths[id] =
            shared_path(a->sum, earlier_modules, string_of(a, module.path));
        module.build_id = string_of(a, module.build_id);
        module.shared_debug_id = string_of(a, module.shared_debug_id);
        struct profile_module *added = module_like(a->sum, module);
        a->sum->failed |= !added;
        if (!added)
            return;
        added->executable |= module.executable;
        added->hooked |= module.hooked;
        added->patchable |= module.patchable;
        added->lacks_names |= module.lacks_names;
        a->modules[id] = TABLE_ID(&a->sum->modules, added);
    }
}

static void add_functions(struct addition *a)
{
    struct profile *sum = a->sum;
    double length_ns = (double)later(a->from->to_ns - a->from->from_ns, 1);
    for (uint32_t id = 0; id < a->from->functions.count; id++) {
        struct profile_function function = a->from->functions.items[id];
        function.key.name = string_of(a, function.key.name);
        function.key.module_path = function.module == NO_ID ? string_of(a, function.key.module_path)
                                                            : a->paths[function.module];
        function.symbol = string_of(a, function.symbol);
        function.file = string_of(a, function.file);
        function.module = mapped(a->modules, function.module);
        struct profile_function *added = TABLE_INTERN(&sum->functions, &function.key);
        bool is_new = sum->functions.count > a->merger->counted.count;
        sum->failed |=
            !added || (is_new && !ARRAY_PUSH(&a->merger->counted, (struct counted_time){0}));
        if (sum->failed || !added)
            return;
        if (is_new)
            *added = function;
        a->functions[id] = TABLE_ID(&sum->functions, added);
        struct counted_time *time = &a->merger->counted.items[a->functions[id]];
        time->whole_ns += length_ns;
        if (function.counted)
            time->counted_ns += length_ns * profile_function_counted_share(a->from, id);
    }
}

static struct profile_frame frame_of(const struct addition *a, struct profile_frame frame)
{
    return (struct profile_frame){a->functions[frame.function], string_of(a, frame.file),
                                  frame.line};
}

static void add_locations(struct addition *a)
{
    struct profile *sum = a->sum;
    for (size_t id = 0; id < a->from->locations.count && !sum->failed; id++) {
        const struct profile_location *at = &a->from->locations.items[id];
        a->locations[id] =
            profile_location(sum, mapped(a->modules, at->key.module), at->key.address);
        if (sum->failed || sum->locations.items[a->locations[id]].frame_count)
            continue;
        sum->locations.items[a->locations[id]].first_frame = (uint32_t)sum->frames.count;
        sum->locations.items[a->locations[id]].frame_count = at->frame_count;
        for (uint32_t i = 0; i < at->frame_count; i++)
            sum->failed |=
                !ARRAY_PUSH(&sum->frames, frame_of(a, a->from->frames.items[at->first_frame + i]));
        sum->failed |= !ARRAY_PUSH(&a->merger->has_lines, false);
    }
}

static void add_stacks(struct addition *a)
{
    for (size_t id = 0; id < a->from->stacks.count; id++) {
        struct stack_key at = a->from->stacks.items[id].key;
        a->stacks[id] =
            profile_stack(a->sum, mapped(a->stacks, at.parent), a->locations[at.location]);
    }
}

static void add_threads(struct addition *a)
{
    uint32_t first_source = a->merger->sources;
    a->first_thread = (uint32_t)a->sum->threads.count;
    ARRAY_EACH (original, &a->from->threads) {
        struct profile_thread thread = *original;
        thread.name = string_of(a, thread.name);
        thread.executable = string_of(a, thread.executable);
        thread.title = string_of(a, thread.title);
        thread.source += first_source;
        a->merger->sources = (uint32_t)later(a->merger->sources, (int64_t)thread.source + 1);
        profile_add_thread(a->sum, &thread);
    }
}

static struct sample_key sample_of(const struct addition *a, struct sample_key key)
{
    key.stack = a->stacks[key.stack];
    key.thread = thread_of(a, key.thread);
    key.labels = a->label_sets[key.labels];
    return key;
}

static void add_samples(struct addition *a)
{
    ARRAY_EACH (sample, &a->from->samples)
        profile_add_sample(a->sum, sample_of(a, sample->key), sample->amount, sample->count);
}

static void add_counts(struct addition *a)
{
    ARRAY_EACH (arc, &a->from->arcs) {
        struct arc_key key = {a->locations[arc->key.caller], a->locations[arc->key.callee],
                              thread_of(a, arc->key.thread), a->label_sets[arc->key.labels]};
        profile_add_arc(a->sum, key, arc->count);
    }
    ARRAY_EACH (block, &a->from->blocks) {
        struct block_key key = {a->locations[block->key.location], thread_of(a, block->key.thread),
                                a->label_sets[block->key.labels]};
        profile_add_block(a->sum, key, block->count);
    }
}

/* A block's lines are listed once, however many profiles have that build. */
static void add_block_lines(struct addition *a)
{
    bool *has_lines = a->merger->has_lines.items;
    ARRAY_EACH (line, &a->from->block_lines) {
        struct profile_block_line added = {a->locations[line->location], frame_of(a, line->frame)};
        a->sum->failed |= !has_lines[added.location] && !ARRAY_PUSH(&a->sum->block_lines, added);
    }
    ARRAY_EACH (line, &a->from->block_lines)
        has_lines[a->locations[line->location]] = true;
}

static void add_moments(struct addition *a)
{
    struct merger *merger = a->merger;
    const int64_t *ends = a->from->point_ends.items;
    merger->lacks_points |= !a->from->point_ends.count;
    for (size_t point = 0; point < a->from->point_ends.count; point++)
        merger->widest_point_ns =
            later(merger->widest_point_ns, ends[point] - profile_point_start(a->from, point));
    ARRAY_EACH (moment, &a->from->moments) {
        const struct point_end *end = TABLE_INTERN(&merger->point_ends, &ends[moment->key.point]);
        struct moment_key key = {sample_of(a, moment->key.sample),
                                 TABLE_ID(&merger->point_ends, end)};
        a->sum->failed |= !end;
        profile_add_moment(a->sum, key, moment->amount);
    }
}

bool merger_add(struct merger *merger, const struct profile *profile)
{
    static void (*const steps[])(struct addition *) = {
        add_summary, add_label_sets, add_modules, add_functions,   add_locations, add_stacks,
        add_threads, add_samples,    add_counts,  add_block_lines, add_moments,
    };
    if (!merger->sum)
        merger->sum = profile_new();
    AUTO_FREE uint32_t *ids =
        calloc(profile->label_sets.entries.count + 2 * profile->modules.count +
                   profile->functions.count + profile->locations.count + profile->stacks.count,
               sizeof *ids);
    if (!merger->sum || !ids)
        return false;
    struct addition a = {.merger = merger, .sum = merger->sum, .from = profile, .label_sets = ids};
    a.modules = a.label_sets + profile->label_sets.entries.count;
    a.paths = a.modules + profile->modules.count;
    a.functions = a.paths + profile->modules.count;
    a.locations = a.functions + profile->functions.count;
    a.stacks = a.locations + profile->locations.count;
    for (size_t i = 0; i < LENGTH_OF(steps) && !a.sum->failed; i++)
        steps[i](&a);
    return !a.sum->failed;
}

static void finish_name(struct merger *merger)
{
    AUTO_BUFFER struct buffer name = {0};
    size_t count = merger->names.entries.count;
    for (size_t i = 0; i < count && i < MAX_JOINED_NAMES; i++)
        buffer_printf(&name, "%s%s", i ? "+" : "", merger->names.entries.items[i].bytes);
    if (count > MAX_JOINED_NAMES)
        buffer_printf(&name, " and %zu more", count - MAX_JOINED_NAMES);
    merger->sum->name = profile_string(merger->sum, buffer_text(&name));
    merger->sum->failed |= name.failed;
}

static void finish_counted(struct merger *merger)
{
    bool any_in_part = false;
    for (size_t id = 0; id < merger->counted.count; id++) {
        struct profile_function *function = &merger->sum->functions.items[id];
        double share = merger->counted.items[id].counted_ns / merger->counted.items[id].whole_ns;
        function->counted = share > 0;
        function->counted_parts = (uint32_t)ceil(fmin(share, 1) * COUNTED_WHOLE);
        any_in_part |= function->counted && !is_counted_throughout(share);
    }
    if (any_in_part)
        profile_note(merger->sum, "Some functions were not counted throughout all of the merged "
                                  "files, so their calls are too low, and have no time per call.");
}

static void note_partial_metrics(struct merger *merger)
{
    AUTO_BUFFER struct buffer names = {0};
    uint32_t partial = merger->metrics_in_some & merger->metrics_not_in_all;
    for (uint32_t id = 0; id < METRIC_COUNT; id++)
        if (partial >> id & 1 && metrics[id].how_to_record && !metric_is_variant(&metrics[id]))
            buffer_printf(&names, "%s%s", names.size ? ", " : "", metrics[id].name);
    merger->sum->failed |= names.failed;
    if (names.size)
        profile_note(merger->sum,
                     "Only some of the merged files have --metric %s, so those figures lack the "
                     "other files' share.",
                     names.data);
}

static int64_t widest_point(const void *merger, int64_t from_ns)
{
    (void)from_ns;
    return ((const struct merger *)merger)->widest_point_ns;
}

/* Each old point goes to the new one that holds its end. */
static void finish_points(struct merger *merger)
{
    struct profile *sum = merger->sum;
    TAKE_TABLE(moments, sum->moments);
    if (merger->lacks_points)
        return;
    profile_plan_points(sum, SAVED_POINTS, widest_point, merger);
    for (size_t i = 0; i < moments.count && !sum->failed; i++) {
        struct moment_key key = moments.items[i].key;
        key.point = profile_point_at(sum, merger->point_ends.items[key.point].key);
        profile_add_moment(sum, key, moments.items[i].amount);
    }
}

bool merger_finish(struct merger *merger)
{
    finish_name(merger);
    finish_counted(merger);
    note_partial_metrics(merger);
    finish_points(merger);
    return !merger->sum->failed;
}

void merger_free(struct merger *merger)
{
    profile_free(merger->sum);
    pool_free(&merger->names);
    ARRAY_FREE(&merger->counted);
    ARRAY_FREE(&merger->has_lines);
    table_free(&merger->point_ends);
}
