/* Builds seeded profiles for the tests of the writers. */
#include "tests/unit/formats/random_profile.h"

#include <stdio.h>

enum { MODULES = 3, THREADS = 4, FUNCTION_SIZE = 0x100, PERIOD_NS = 10000000 };

static uint32_t pick(struct profile_shape *shape, unsigned limit)
{
    return (uint32_t)rand_r(&shape->seed) % limit;
}

static void add_frame(struct profile *profile, uint32_t function, uint32_t line)
{
    struct profile_frame frame = {function, profile->functions.items[function].file, line};
    profile->failed |= !ARRAY_PUSH(&profile->frames, frame);
}

/* Location 2n is function n's own code, and 2n + 1 is function 0 inlined into it. */
static void add_function(struct profile *profile, uint32_t id)
{
    char name[16];
    snprintf(name, sizeof name, "f%u", id);
    profile_function(profile, name, id % MODULES);
    profile->functions.items[id].file = profile_string(profile, id % 2 ? "odd.c" : "even.c");
    for (uint32_t inlined = 0; inlined < 2; inlined++) {
        uint64_t address = ((uint64_t)id + 1) * FUNCTION_SIZE + inlined;
        uint32_t location = profile_location(profile, id % MODULES, address);
        profile->locations.items[location].first_frame = (uint32_t)profile->frames.count;
        profile->locations.items[location].frame_count = 1 + inlined;
        if (inlined)
            add_frame(profile, 0, 1);
        add_frame(profile, id, 10 * id + inlined + 1);
    }
}

static void add_sample(struct profile *profile, struct profile_shape *shape, uint32_t labels)
{
    struct sample_key key = {.stack = NO_ID, .thread = pick(shape, THREADS), .labels = labels};
    key.metric = pick(shape, 4) ? METRIC_CPU : METRIC_WALL;
    for (unsigned depth = 1 + pick(shape, shape->max_depth); depth > 0; depth--)
        key.stack = profile_stack(profile, key.stack, pick(shape, 2 * shape->functions));
    profile_add_sample(profile, key, 1 + pick(shape, 3 * PERIOD_NS), 1);
}

static void add_arc(struct profile *profile, struct profile_shape *shape)
{
    struct arc_key key = {.caller = pick(shape, 2 * shape->functions)};
    key.callee = pick(shape, 2 * shape->functions);
    profile_add_arc(profile, key, (uint64_t)(1 + pick(shape, 1000)) << 30);
}

struct profile *random_profile(struct profile_shape shape)
{
    struct profile *profile = profile_new();
    if (!profile)
        abort();
    const char *paths[MODULES] = {"/lib/libone.so", "/bin/program", "/lib/libtwo.so"};
    for (unsigned id = 0; id < MODULES; id++)
        profile_module(profile, &(struct module_key){{(uint8_t)id}}, paths[id]);
    profile->modules.items[1].executable = true;
    for (uint32_t id = 0; id < shape.functions; id++)
        add_function(profile, id);
    for (uint32_t id = 0; id < THREADS; id++) {
        uint32_t name = profile_string(profile, id ? "worker" : "main");
        profile_add_thread(profile,
                           &(struct profile_thread){.pid = 1, .tid = 1 + id, .name = name});
    }
    uint32_t value = profile_string(profile, "value");
    struct profile_label labels[] = {{profile_string(profile, "a.b"), value},
                                     {profile_string(profile, "a-b"), value},
                                     {profile_string(profile, "thread"), value}};
    uint32_t label_set = profile_label_set(profile, labels, LENGTH_OF(labels));
    for (unsigned i = 0; i < shape.samples; i++) {
        add_sample(profile, &shape, i % 2 ? label_set : 0);
        if (i % 4 == 0)
            add_arc(profile, &shape);
    }
    if (profile->failed)
        abort();
    return profile;
}
