/* Finds the functions that a choice names, in the form that an agent takes. */
#include "daemon/agents/match.h"

#include <errno.h>

#include "daemon/modules/module_store.h"
#include "lib/symbols/names/choice.h"

struct patchable_module {
    uint32_t id;
    struct module_key key;
};

struct match {
    struct job job;
    struct module_store *store;
    ARRAY(struct patchable_module) modules;
    char *choice, *needed;
    bool has_needed;
    struct address_ranges ranges;
    int error;

    match_done *done; /* NULL once cancelled */
    void *context;
};

static void free_match(struct match *match)
{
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

static void add_ranges(struct match *match, const struct patchable_module *module, const char *glob)
{
    struct error error;
    size_t first = match->ranges.list.count;
    if (!module_store_match(match->store, &module->key, glob, &match->ranges, &error) &&
        !strcmp(error.code, ERROR_NO_MEMORY))
        match->error = ENOMEM;
    for (size_t i = first; i < match->ranges.list.count; i++) {
        struct address_range *range = &match->ranges.list.items[i];
        range->start = WIRE_ADDRESS(module->id, WIRE_ADDRESS_OFFSET(range->start));
        range->end = WIRE_ADDRESS(module->id, WIRE_ADDRESS_OFFSET(range->end));
    }
}

static void list_ranges(struct match *match, const char *choice)
{
    AUTO_BUFFER struct buffer glob = {0};
    match->ranges.list.count = 0;
    while (choice_next(&choice, &glob))
        ARRAY_EACH (module, &match->modules)
            add_ranges(match, module, glob.data);
    if (glob.failed)
        match->error = ENOMEM;
}

/* A function that two globs match is listed twice, which does the agent's search no harm. */
static void find_ranges(void *context)
{
    struct match *match = context;
    list_ranges(match, match->needed);
    match->has_needed = !*match->needed || match->ranges.list.count;
    if (strcmp(match->needed, match->choice) != 0)
        list_ranges(match, match->choice);
    ARRAY_SORT(&match->ranges.list, compare_starts);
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

struct match *match_start(const struct agent *agent, const char *choice, const char *needed,
                          match_done *done, void *context)
{
    struct match *match = malloc(sizeof *match);
    if (!match)
        return NULL;
    *match = (struct match){
        .job = {.work = find_ranges, .done = deliver, .context = match, .user = agent->user->uid},
        .store = agent->agents->modules,
        .choice = strdup(choice),
        .needed = strdup(needed),
        .done = done,
        .context = context};
    if (!match->choice || !match->needed ||
        !ARRAY_RESERVE(&match->modules, agent->modules.modules.count)) {
        free_match(match);
        return NULL;
    }
    ARRAY_EACH (module, &agent->modules.modules)
        if (module->flags & WIRE_MODULE_PATCHABLE)
            match->modules.items[match->modules.count++] =
                (struct patchable_module){module->key, module->file};
    workers_submit(agent->agents->workers, &match->job);
    return match;
}

void match_cancel(struct match *match)
{
    if (match)
        match->done = NULL;
}
