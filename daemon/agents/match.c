/* Finds the functions that a choice names, in the form that an agent takes. */
#include "daemon/agents/match.h"

#include <errno.h>

#include "daemon/modules/module_store.h"
#include "lib/symbols/names/choice.h"

struct known_module {
    uint32_t id;
    struct module_key key;
    char *path;
    bool is_usual;
};

struct match {
    struct job job;
    struct workers *workers;
    struct module_store *store;
    ARRAY(struct known_module) modules;
    char *choice, *needed;
    bool has_needed;
    struct address_ranges ranges;
    int error;

    match_done *done; /* NULL once cancelled */
    void *context;
};

static void free_match(struct match *match)
{
    ARRAY_EACH (module, &match->modules)
        free(module->path);
    ARRAY_FREE(&match->modules);
    ARRAY_FREE(&match->ranges.list);
    free(match->choice);
    free(match->needed);
    free(match);
}

static int compare_starts(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static void add_ranges(struct match *match, const struct known_module *module, const char *glob)
{
    struct error error;
    size_t first = match->ranges.list.count;
    if (!*glob) {
        struct address_range whole = {0, WIRE_ADDRESS_OFFSET(UINT64_MAX)};
        match->error = ARRAY_PUSH(&match->ranges.list, whole) ? match->error : ENOMEM;
    } else if (!module_store_match(match->store, &module->key, glob, &match->ranges, &error) &&
               !strcmp(error.code, ERROR_NO_MEMORY)) {
        match->error = ENOMEM;
    }
    for (size_t i = first; i < match->ranges.list.count; i++) {
        struct address_range *range = &match->ranges.list.items[i];
        range->start = WIRE_ADDRESS(module->id, WIRE_ADDRESS_OFFSET(range->start));
        range->end = WIRE_ADDRESS(module->id, WIRE_ADDRESS_OFFSET(range->end));
    }
}

/* Functions that are in none of the usual modules are looked for in all. */
static void add_line(struct match *match, struct choice_line line)
{
    size_t known = match->ranges.list.count;
    ARRAY_EACH (module, &match->modules)
        if (*line.modules ? choice_module_matches(line.modules, module->path) : module->is_usual)
            add_ranges(match, module, line.functions);
    if (*line.modules || match->ranges.list.count > known)
        return;
    ARRAY_EACH (module, &match->modules)
        if (!module->is_usual)
            add_ranges(match, module, line.functions);
}

static void list_ranges(struct match *match, const char *choice)
{
    AUTO_BUFFER struct buffer line = {0};
    match->ranges.list.count = 0;
    while (choice_next(&choice, &line))
        add_line(match, choice_split(&line));
    if (line.failed)
        match->error = ENOMEM;
}

static void join_overlaps(struct address_ranges *ranges)
{
    size_t kept = 0;
    ARRAY_SORT(&ranges->list, compare_starts);
    ARRAY_EACH (range, &ranges->list) {
        struct address_range *last = kept ? &ranges->list.items[kept - 1] : NULL;
        if (!last || range->start >= last->end)
            ranges->list.items[kept++] = *range;
        else if (range->end > last->end)
            last->end = range->end;
    }
    ranges->list.count = kept;
}

static void find_ranges(void *context)
{
    struct match *match = context;
    list_ranges(match, match->needed);
    match->has_needed = !*match->needed || match->ranges.list.count;
    if (strcmp(match->needed, match->choice) != 0)
        list_ranges(match, match->choice);
    join_overlaps(&match->ranges);
}

static void deliver(void *context)
{
    struct match *match = context;
    struct bytes ranges = {(const char *)match->ranges.list.items,
                           match->ranges.list.count * sizeof(struct address_range)};
    if (ranges.size > WIRE_MAX_FRAME_SIZE - sizeof(struct wire_control))
        match->error = E2BIG;
    if (match->done)
        match->done(match->context, match->error, ranges, match->has_needed);
    free_match(match);
}

static bool list_modules(struct match *match, const struct module_map *map)
{
    enum { BUILT_FOR_COUNTING = WIRE_MODULE_PATCHABLE | WIRE_MODULE_HOOKED };
    unsigned usual = WIRE_MODULE_EXECUTABLE;
    ARRAY_EACH (module, &map->modules)
        if (module->flags & BUILT_FOR_COUNTING)
            usual = BUILT_FOR_COUNTING;
    ARRAY_EACH (module, &map->modules) {
        if (!module_has_choosable_functions(module))
            continue;
        struct known_module known = {module->key, module->file, strdup(module->path),
                                     module->flags & usual};
        if (!known.path || !ARRAY_PUSH(&match->modules, known)) {
            free(known.path);
            return false;
        }
    }
    return true;
}

struct match *match_start(const struct agent *agent, const char *choice, const char *needed,
                          match_done *done, void *context)
{
    struct match *match = malloc(sizeof *match);
    if (!match)
        return NULL;
    *match = (struct match){
        .job = {.work = find_ranges, .done = deliver, .context = match, .user = agent->user->uid},
        .workers = agent->agents->workers,
        .store = agent->agents->modules,
        .choice = strdup(choice),
        .needed = strdup(needed),
        .done = done,
        .context = context};
    if (!match->choice || !match->needed || !list_modules(match, &agent->modules)) {
        free_match(match);
        return NULL;
    }
    workers_submit(match->workers, &match->job);
    return match;
}

void match_cancel(struct match *match)
{
    if (match && workers_withdraw(match->workers, &match->job))
        free_match(match);
    else if (match)
        match->done = NULL;
}
