/* Builds a profile. */
#include "lib/profile/profile.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/base/clock.h"

enum { MAX_NOTE_SIZE = 1024 };

struct profile *profile_new(void)
{
    struct profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    profile->rate_hz = WIRE_DEFAULT_RATE;
    if (pool_intern(&profile->strings, "", 0) == NO_ID ||
        pool_intern(&profile->label_sets, "", 0) == NO_ID) {
        profile_free(profile);
        return NULL;
    }
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    pool_free(&profile->strings);
    pool_free(&profile->label_sets);
    table_free(&profile->modules);
    table_free(&profile->locations);
    table_free(&profile->stacks);
    ARRAY_FREE(&profile->threads);
    table_free(&profile->samples);
    table_free(&profile->arcs);
    table_free(&profile->blocks);
    ARRAY_FREE(&profile->point_ends);
    table_free(&profile->moments);
    table_free(&profile->choices);
    table_free(&profile->counted_code);
    table_free(&profile->functions);
    ARRAY_FREE(&profile->frames);
    ARRAY_FREE(&profile->block_lines);
    ARRAY_FREE(&profile->resident);
    ARRAY_FREE(&profile->notes);
    free(profile);
}

static uint32_t checked(struct profile *profile, uint32_t id)
{
    profile->failed |= id == NO_ID;
    return id;
}

static uint32_t intern_or_zero(struct profile *profile, struct pool *pool, const void *bytes,
                               size_t size)
{
    uint32_t id = checked(profile, pool_intern(pool, bytes, size));
    return id == NO_ID ? 0 : id;
}

uint32_t profile_string(struct profile *profile, const char *text)
{
    return intern_or_zero(profile, &profile->strings, text, strlen(text));
}

uint32_t profile_module(struct profile *profile, const struct module_key *key, const char *path)
{
    struct profile_module *module = TABLE_INTERN(&profile->modules, key);
    if (module && !module->path)
        module->path = profile_string(profile, path);
    return checked(profile, TABLE_ID(&profile->modules, module));
}

uint32_t profile_location(struct profile *profile, uint32_t module, uint64_t address)
{
    struct location_key key = {address, module};
    const struct profile_location *location = TABLE_INTERN(&profile->locations, &key);
    return checked(profile, TABLE_ID(&profile->locations, location));
}

uint32_t profile_stack(struct profile *profile, uint32_t parent, uint32_t location)
{
    struct stack_key key = {parent, location};
    const struct profile_stack *stack = TABLE_INTERN(&profile->stacks, &key);
    return checked(profile, TABLE_ID(&profile->stacks, stack));
}

uint32_t profile_function(struct profile *profile, const char *name, uint32_t module)
{
    struct function_key key = {profile_string(profile, name),
                               module == NO_ID ? 0 : profile->modules.items[module].path};
    size_t known = profile->functions.count;
    struct profile_function *function = TABLE_INTERN(&profile->functions, &key);
    if (function && profile->functions.count > known) {
        function->symbol = key.name;
        function->module = module;
    }
    return checked(profile, TABLE_ID(&profile->functions, function));
}

static int compare_labels(const void *left, const void *right)
{
    const struct profile_label *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->value, b->value);
}

uint32_t profile_label_set(struct profile *profile, struct profile_label *labels, size_t count)
{
    if (!count)
        return 0;
    qsort(labels, count, sizeof *labels, compare_labels);
    return intern_or_zero(profile, &profile->label_sets, labels, count * sizeof *labels);
}

uint32_t profile_label_value(const struct profile *profile, uint32_t set, const char *key)
{
    size_t count;
    const struct profile_label *labels = profile_labels(profile, set, &count);
    for (size_t i = 0; i < count; i++)
        if (!strcmp(profile_text(profile, labels[i].key), key))
            return labels[i].value;
    return 0;
}

uint32_t profile_add_thread(struct profile *profile, const struct profile_thread *thread)
{
    uint32_t id = (uint32_t)profile->threads.count;
    return checked(profile, ARRAY_PUSH(&profile->threads, *thread) ? id : NO_ID);
}

void profile_add_sample(struct profile *profile, struct sample_key key, uint64_t amount,
                        uint64_t count)
{
    struct profile_sample *sample = TABLE_INTERN(&profile->samples, &key);
    profile->failed |= !sample;
    if (sample)
        amounts_merge_into(metrics[key.metric].merge, &sample->amount, &sample->count, amount,
                           count);
}

void profile_add_arc(struct profile *profile, struct arc_key key, uint64_t count)
{
    struct profile_arc *arc = TABLE_INTERN(&profile->arcs, &key);
    profile->failed |= !arc;
    if (arc)
        arc->count += count;
}

void profile_add_block(struct profile *profile, struct block_key key, uint64_t count)
{
    struct profile_block *block = TABLE_INTERN(&profile->blocks, &key);
    profile->failed |= !block;
    if (block)
        block->count += count;
}

uint64_t *profile_block_counts(const struct profile *profile)
{
    uint64_t *counts = calloc(profile->locations.count + 1, sizeof *counts);
    for (size_t i = 0; counts && i < profile->blocks.count; i++)
        counts[profile->blocks.items[i].key.location] += profile->blocks.items[i].count;
    return counts;
}

void profile_heap_merge(struct profile_heap *sum, const struct profile_heap *more)
{
    if (!more->interval)
        return;
    sum->watched_ns = sum->interval ? earlier(sum->watched_ns, more->watched_ns) : more->watched_ns;
    sum->interval = (uint32_t)later(sum->interval, more->interval);
    sum->widest_interval =
        (uint32_t)later(later(sum->widest_interval, more->widest_interval), sum->interval);
    sum->stopped_ns = later(sum->stopped_ns, more->stopped_ns);
    sum->ended_ns = later(sum->ended_ns, more->ended_ns);
    sum->lacks_history |= more->lacks_history;
    sum->sampled_change += more->sampled_change;
    sum->resident_change += more->resident_change;
    sum->shared_change += more->shared_change;
}

void profile_note(struct profile *profile, const char *format, ...)
{
    char text[MAX_NOTE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    uint32_t note = profile_string(profile, text);
    ARRAY_EACH (known, &profile->notes)
        if (*known == note)
            return;
    profile->failed |= !ARRAY_PUSH(&profile->notes, note);
}

static double share_with_counting_on(const struct profile *profile)
{
    double counted = (double)profile->counted_ns;
    double stretch = (double)profile->to_ns - (double)profile->from_ns;
    return counted > 0 && counted < stretch ? counted / stretch : 1;
}

double profile_function_counted_share(const struct profile *profile, uint32_t function)
{
    const struct profile_function *known = &profile->functions.items[function];
    if (known->counted_parts)
        return (double)known->counted_parts / COUNTED_WHOLE;
    bool is_hooked = known->module != NO_ID && profile->modules.items[known->module].hooked;
    return is_hooked ? 1 : share_with_counting_on(profile);
}

double profile_counted_share(const struct profile *profile)
{
    double most = 0;
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        double share = profile_function_counted_share(profile, id);
        if (profile->functions.items[id].counted && share > most)
            most = share;
    }
    return most > 0 ? most : share_with_counting_on(profile);
}
