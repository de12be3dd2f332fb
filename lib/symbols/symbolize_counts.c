/* Works out for how much of a profile's stretch each function's calls were counted. */
#include <math.h>

#include "lib/symbols/module_namer.h"
#include "lib/symbols/names/choice.h"

enum { MAX_NOTED_NAMES = 5, MAX_NOTED_NAME = 80 };

static double chosen_share(struct profile *profile, const char *name)
{
    AUTO_BUFFER struct buffer scratch = {0};
    double share = 0;
    ARRAY_EACH (choice, &profile->choices)
        if (choice_holds(profile_text(profile, choice->key), name, &scratch))
            share += choice->share;
    profile->failed |= scratch.failed;
    return share;
}

void namer_mark_counted(struct module_namer *namer, uint32_t id, uint32_t symbol_flags)
{
    struct profile *profile = namer->profile;
    struct profile_function *function = &profile->functions.items[id];
    const struct profile_module *module = &profile->modules.items[namer->module];
    double share = 0;
    if (module->hooked && (symbol_flags & SYMBOL_HOOKED))
        share = 1;
    else if (module->patchable && (symbol_flags & SYMBOL_PATCHABLE))
        share = chosen_share(profile, profile_function_name(profile, id));
    if (share > 0) {
        function->counted = true;
        function->counted_parts = (uint32_t)ceil(fmin(share, 1) * COUNTED_WHOLE);
    }
}

/* A function that is on a stack has called its hook, so one that we never heard of went elsewhere.
 */
void namer_note_unheard_hook(struct module_namer *namer)
{
    struct profile *profile = namer->profile;
    const struct profile_module *module = &profile->modules.items[namer->module];
    if (module->hooked || !(namer->table->facts.flags & MODULE_CALLS_HOOK))
        return;
    for (size_t i = 0; i < namer->location_count; i++) {
        uint64_t address = profile->locations.items[namer->locations[i]].key.address;
        const struct symbol *symbol = symbol_table_find(namer->table, address);
        if (symbol && (symbol->flags & SYMBOL_HOOKED)) {
            profile_note(
                profile,
                "%s was built with -pg, but none of its calls reached the agent. It is "
                "probably bound to another mcount, as by RTLD_DEEPBIND or dlmopen, or by "
                "one of its own. Load it with a plain dlopen, or build it with `pkg-config "
                "--variable=count_cflags gprof-agent` in place of -pg.",
                profile_text(profile, module->path));
            return;
        }
    }
}

void note_partly_counted(struct profile *profile)
{
    AUTO_BUFFER struct buffer names = {0};
    size_t count = 0;
    for (uint32_t id = 0; profile->choices.count > 1 && id < profile->functions.count; id++) {
        double share = profile_function_counted_share(profile, id);
        if (profile->functions.items[id].counted && !is_counted_throughout(share) &&
            count++ < MAX_NOTED_NAMES)
            buffer_printf(&names, "%s%.*s (%.2g%%)", names.size ? ", " : "", MAX_NOTED_NAME,
                          profile_function_name(profile, id), 100 * share);
    }
    if (count > MAX_NOTED_NAMES)
        buffer_printf(&names, " and %zu more", count - MAX_NOTED_NAMES);
    profile->failed |= names.failed;
    if (count)
        profile_note(profile,
                     "The choice of functions changed, so these were counted for only a part of "
                     "the time, and have no time per call: %s.",
                     buffer_text(&names));
}
