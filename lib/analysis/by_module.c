/* Gives every frame of a module the same function. */
#include "lib/analysis/by_module.h"

#include <math.h>

#include "lib/base/cleanup.h"

static uint32_t add_to_group(struct profile *grouped, const struct profile *profile, uint32_t id)
{
    const struct profile_function *function = &profile->functions.items[id];
    struct function_key key = function->key;
    key.name = key.module_path ? key.module_path : key.name;
    struct profile_function *group = TABLE_INTERN(&grouped->functions, &key);
    if (!group)
        return NO_ID;
    group->module = function->module;
    if (function->counted) {
        uint32_t parts =
            (uint32_t)ceil(profile_function_counted_share(profile, id) * COUNTED_WHOLE);
        group->counted_parts =
            group->counted && group->counted_parts < parts ? group->counted_parts : parts;
        group->counted = true;
    }
    return TABLE_ID(&grouped->functions, group);
}

bool by_module_build(struct profile *grouped, const struct profile *profile)
{
    *grouped = *profile;
    memset(&grouped->functions, 0, sizeof grouped->functions);
    memset(&grouped->frames, 0, sizeof grouped->frames);
    AUTO_FREE uint32_t *groups = calloc(profile->functions.count + 1, sizeof *groups);
    if (!groups)
        return false;
    for (uint32_t id = 0; id < profile->functions.count; id++)
        if ((groups[id] = add_to_group(grouped, profile, id)) == NO_ID)
            return false;
    ARRAY_EACH (frame, &profile->frames)
        if (!ARRAY_PUSH(&grouped->frames,
                        (struct profile_frame){.function = groups[frame->function]}))
            return false;
    return true;
}

void by_module_free(struct profile *grouped)
{
    table_free(&grouped->functions);
    ARRAY_FREE(&grouped->frames);
}
