/* Builds profiles for tests. */
#include "tests/unit/support/sketch.h"

#include <stdio.h>

#include "lib/analysis/select/selection.h"
#include "tests/unit/support/unit.h"

#define PROGRAM "/opt/program"

enum { MAX_TEXT = 4096, MAX_INLINED = 8, MAX_LABELS = 8, FIRST_PID = 100 };

struct profile *sketch_new(void)
{
    struct profile *profile = profile_new();
    REQUIRE(profile);
    profile->name = profile_string(profile, "sketch");
    profile->from_ns = INT64_C(1700000000000000000);
    profile->to_ns = profile->from_ns + INT64_C(10000000000);
    return profile;
}

static uint32_t module_at(struct profile *profile, const char *path)
{
    struct module_key key = {{(uint8_t)profile_string(profile, path)}};
    uint32_t module = profile_module(profile, &key, path);
    profile->modules.items[module].executable = !strstr(path, ".so");
    return module;
}

static uint32_t location_of(struct profile *profile, const char *description)
{
    char copy[MAX_TEXT], *path = copy;
    snprintf(copy, sizeof copy, "%s", description);
    char *names = strsep(&path, "@");
    uint32_t module = module_at(profile, path ? path : PROGRAM);
    uint32_t id = profile_location(profile, module, profile_string(profile, description));
    if (profile->locations.items[id].frame_count)
        return id;

    uint32_t functions[MAX_INLINED], count = 0;
    while (names && count < MAX_INLINED)
        functions[count++] = profile_function(profile, strsep(&names, "+"), module);
    profile->locations.items[id].first_frame = (uint32_t)profile->frames.count;
    profile->locations.items[id].frame_count = count;
    while (count--) {
        struct profile_frame frame = {functions[count], profile_string(profile, "a.c"), count + 1};
        REQUIRE(ARRAY_PUSH(&profile->frames, frame));
    }
    return id;
}

static uint32_t thread_of(struct profile *profile, const char *name)
{
    if (!name)
        return NO_ID;
    struct profile_thread wanted = {.pid = FIRST_PID,
                                    .tid = FIRST_PID + (uint32_t)profile->threads.count,
                                    .name = profile_string(profile, name),
                                    .executable = profile_string(profile, PROGRAM),
                                    .wall_ns = (uint64_t)(profile->to_ns - profile->from_ns)};
    ARRAY_EACH (thread, &profile->threads)
        if (thread->name == wanted.name)
            return TABLE_ID(&profile->threads, thread);
    return profile_add_thread(profile, &wanted);
}

static uint32_t labels_of(struct profile *profile, const char *text)
{
    char copy[MAX_TEXT], *rest = text ? copy : NULL;
    snprintf(copy, sizeof copy, "%s", text ? text : "");
    struct profile_label labels[MAX_LABELS];
    size_t count = 0;
    for (; rest && count < MAX_LABELS; count++) {
        labels[count].key = profile_string(profile, strsep(&rest, "="));
        labels[count].value = profile_string(profile, strsep(&rest, ","));
    }
    return profile_label_set(profile, labels, count);
}

void sketch_samples(struct profile *profile, struct owner owner, const char *stack, uint64_t count)
{
    char copy[MAX_TEXT];
    snprintf(copy, sizeof copy, "%s", stack);
    struct sample_key key = {NO_ID, thread_of(profile, owner.thread),
                             labels_of(profile, owner.labels), owner.metric};
    for (char *rest = copy; rest;)
        key.stack = profile_stack(profile, key.stack, location_of(profile, strsep(&rest, ";")));
    profile_add_sample(profile, key, count * SKETCH_PERIOD_NS, count);
    if (owner.thread && owner.metric == METRIC_CPU) {
        profile->threads.items[key.thread].user_ns += count * SKETCH_PERIOD_NS / 4 * 3;
        profile->threads.items[key.thread].system_ns += count * SKETCH_PERIOD_NS / 4;
    }
}

void sketch_calls(struct profile *profile, struct owner owner, const char *caller,
                  const char *callee, uint64_t count)
{
    struct arc_key key;
    key.caller = location_of(profile, caller);
    key.callee = location_of(profile, callee);
    key.thread = thread_of(profile, owner.thread);
    key.labels = labels_of(profile, owner.labels);
    profile_add_arc(profile, key, count);
    profile->functions.items[profile_outer_frame(profile, key.callee)->function].counted = true;
}

void sketch_block(struct profile *profile, struct owner owner, const char *function, uint64_t count)
{
    struct block_key key;
    key.location = location_of(profile, function);
    key.thread = thread_of(profile, owner.thread);
    key.labels = labels_of(profile, owner.labels);
    profile_add_block(profile, key, count);
    struct profile_block_line line = {key.location, *profile_outer_frame(profile, key.location)};
    REQUIRE(ARRAY_PUSH(&profile->block_lines, line));
}

struct profile *sketch_random(uint64_t seed)
{
    static const char *const places[] = {"main",
                                         "a",
                                         "b",
                                         "c",
                                         "a+b",
                                         "c+a+c",
                                         "f<int>(int)",
                                         "f<long>(long)",
                                         "a@/lib/libx.so.1",
                                         "\x1b[2J\xff"};
    static const char *const threads[] = {NULL, "one", "two"};
    static const char *const labels[] = {NULL, "v=1", "v=2,route=/x"};
    struct profile *profile = sketch_new();
    for (int i = 0; i < 40; i++) {
        struct owner owner = {.thread = threads[random_below(&seed, LENGTH_OF(threads))]};
        owner.labels = labels[random_below(&seed, LENGTH_OF(labels))];
        owner.metric = random_below(&seed, 4) ? METRIC_CPU : METRIC_WALL;
        char stack[MAX_TEXT];
        const char *caller = "main", *callee = "main";
        int size = 0;
        for (uint32_t depth = 1 + random_below(&seed, 7); depth--;) {
            caller = callee;
            callee = places[random_below(&seed, LENGTH_OF(places))];
            size += snprintf(stack + size, sizeof stack - (size_t)size, ";%s", callee);
        }
        sketch_samples(profile, owner, stack + 1, 1 + random_below(&seed, 50));
        sketch_calls(profile, owner, caller, callee, 1 + random_below(&seed, 1000));
        if (i % 8 == 0)
            sketch_block(profile, owner, callee, 1 + random_below(&seed, 1000));
    }
    profile->lost_samples = random_below(&seed, 5);
    profile->lost_calls = random_below(&seed, 5);
    profile->counted_ns = random_below(&seed, 1000000);
    profile_note(profile, "a note");
    return profile;
}

json_t *sketch_json(const char *text)
{
    char copy[MAX_TEXT];
    snprintf(copy, sizeof copy, "%s", text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *value = json_loads(copy, 0, NULL);
    REQUIRE(value);
    return value;
}

void sketch_select(struct profile *profile, const char *selection)
{
    json_auto_t *request = sketch_json(selection);
    struct selection parsed;
    struct error error;
    if (!selection_from_json(&parsed, request, &error) ||
        !selection_apply(&parsed, profile, &error))
        fail_msg("%s", error.message);
}

const json_t *row_named(const json_t *answer, const char *list, const char *name)
{
    const json_t *rows = json_object_get(answer, list);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!strcmp(json_string_value(json_object_get(json_array_get(rows, i), "name")), name))
            return json_array_get(rows, i);
    return NULL;
}

bool has_note(const struct profile *profile, const char *part)
{
    ARRAY_EACH (note, &profile->notes)
        if (strstr(profile_text(profile, *note), part))
            return true;
    return false;
}
