/* Drops template arguments and parameters from names, and merges the functions that then match. */
#include "lib/analysis/select/filters.h"
#include "lib/base/buffer.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/names/names.h"

static uint32_t add_shortened(struct profile *profile, const struct profile_function *function,
                              struct buffer *name)
{
    buffer_truncate(name, 0);
    name_shorten(name, profile_text(profile, function->key.name));
    struct function_key key = {profile_string(profile, buffer_text(name)),
                               function->key.module_path};
    size_t known = profile->functions.count;
    struct profile_function *merged = TABLE_INTERN(&profile->functions, &key);
    if (!merged || name->failed)
        return NO_ID;
    if (profile->functions.count > known) {
        *merged = *function;
        merged->key = key;
    }
    merged->counted |= function->counted;
    if (function->counted_parts &&
        (!merged->counted_parts || function->counted_parts < merged->counted_parts))
        merged->counted_parts = function->counted_parts;
    return TABLE_ID(&profile->functions, merged);
}

bool select_short_names(struct profile *profile)
{
    AUTO_FREE uint32_t *new_ids = calloc(profile->functions.count + 1, sizeof *new_ids);
    if (!new_ids)
        return false;
    TAKE_TABLE(full, profile->functions);

    AUTO_BUFFER struct buffer name = {0};
    for (size_t id = 0; id < full.count; id++) {
        new_ids[id] = add_shortened(profile, &full.items[id], &name);
        if (new_ids[id] == NO_ID)
            return false;
    }
    ARRAY_EACH (frame, &profile->frames)
        frame->function = new_ids[frame->function];
    ARRAY_EACH (line, &profile->block_lines)
        line->frame.function = new_ids[line->frame.function];
    return true;
}
