/* Finds the functions that a glob names, in the form that an agent takes. */
#include "daemon/agents/match.h"

#include <errno.h>

#include "daemon/daemon.h"
#include "daemon/modules/module_store.h"

struct patchable_module {
    uint32_t id;
    struct module_key key;
};

struct match {
    struct job job;
    struct module_store *store;
    ARRAY(struct patchable_module) modules;
    char *glob;
    struct address_ranges ranges;
    int error;

    match_done *done; /* NULL once cancelled */
    void *context;
};

static void free_match(struct match *match)
{
    ARRAY_FREE(&match->modules);
    ARRAY_FREE(&match->ranges.list);
    free(match->glob);
    free(match);
}

static int compare_ids(const void *left, const void *right)
{
    const struct patchable_module *a = left, *b = right;
    return COMPARE(a->id, b->id);
}

static void find_ranges(void *context)
{
    struct match *match = context;
    ARRAY_SORT(&match->modules, compare_ids);
    ARRAY_EACH (module, &match->modules) {
        struct error error;
        size_t first = match->ranges.list.count;
        if (!module_store_match(match->store, &module->key, match->glob, &match->ranges, &error) &&
            !strcmp(error.code, ERROR_NO_MEMORY))
            match->error = ENOMEM;
        for (size_t i = first; i < match->ranges.list.count; i++) {
            struct address_range *range = &match->ranges.list.items[i];
            range->start = WIRE_ADDRESS(module->id, WIRE_ADDRESS_OFFSET(range->start));
            range->end = WIRE_ADDRESS(module->id, WIRE_ADDRESS_OFFSET(range->end));
        }
    }
}

static void deliver(void *context)
{
    struct match *match = context;
    struct bytes ranges = {(const char *)match->ranges.list.items,
                           match->ranges.list.count * sizeof(struct address_range)};
    if (!match->error && !ranges.size)
        match->error = ENOENT;
    if (ranges.size > WIRE_MAX_FRAME_SIZE - sizeof(struct wire_control))
        match->error = E2BIG;
    if (match->done)
        match->done(match->context, match->error, ranges);
    free_match(match);
}

struct match *match_start(const struct agent *agent, const char *glob, match_done *done,
                          void *context)
{
    struct match *match = malloc(sizeof *match);
    if (!match)
        return NULL;
    *match = (struct match){
        .job = {.work = find_ranges, .done = deliver, .context = match, .user = agent->user->uid},
        .store = agent->daemon->modules,
        .glob = strdup(glob),
        .done = done,
        .context = context};
    if (!match->glob || !ARRAY_RESERVE(&match->modules, agent->modules.modules.count)) {
        free_match(match);
        return NULL;
    }
    ARRAY_EACH (module, &agent->modules.modules)
        if (module->flags & WIRE_MODULE_PATCHABLE)
            match->modules.items[match->modules.count++] =
                (struct patchable_module){module->key, module->file};
    workers_submit(agent->daemon->workers, &match->job);
    return match;
}

void match_cancel(struct match *match)
{
    if (match)
        match->done = NULL;
}
