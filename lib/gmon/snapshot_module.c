/* Chooses the module that a snapshot describes. */
#include "lib/base/cleanup.h"
#include "lib/gmon/snapshot.h"

enum { MOST_LISTED = 12 };

/* What was done by a module. For an executable, that includes the libraries that it called. */
struct activity {
    uint64_t samples;
    uint64_t calls;
    uint64_t amount;
};

static uint32_t module_at(const struct profile *profile, uint32_t location)
{
    return (uint32_t)profile->locations.items[location].key.module;
}

static bool measure(const struct profile *profile, struct activity *activities)
{
    AUTO_FREE uint32_t *executables = calloc(profile->stacks.count + 1, sizeof *executables);
    if (!executables)
        return false;
    for (size_t stack = 0; stack < profile->stacks.count; stack++) {
        struct stack_key at = profile->stacks.items[stack].key;
        uint32_t module = module_at(profile, at.location);
        if (module == NO_ID || !profile->modules.items[module].executable)
            module = at.parent == NO_ID ? NO_ID : executables[at.parent];
        executables[stack] = module;
    }
    ARRAY_EACH (sample, &profile->samples) {
        uint32_t leaf = module_at(profile, profile->stacks.items[sample->key.stack].key.location);
        uint32_t owners[] = {leaf, executables[sample->key.stack]};
        for (size_t i = owners[0] == owners[1]; i < LENGTH_OF(owners); i++) {
            if (owners[i] != NO_ID && sample->key.metric == profile->metric) {
                activities[owners[i]].samples += sample->count;
                activities[owners[i]].amount += sample->amount;
            }
        }
    }
    ARRAY_EACH (arc, &profile->arcs)
        if (module_at(profile, arc->key.callee) != NO_ID)
            activities[module_at(profile, arc->key.callee)].calls += arc->count;
    return true;
}

static bool is_busier(const struct activity *a, const struct activity *b)
{
    if (a->samples != b->samples)
        return a->samples > b->samples;
    return a->calls != b->calls ? a->calls > b->calls : a->amount > b->amount;
}

enum match { NO_MATCH, BY_STEM, BY_FILE_NAME, BY_PATH };

/* libc and libc.so both name libc.so.6. */
static enum match match(const struct profile *profile, const struct profile_module *module,
                        const char *wanted)
{
    const char *path = profile_text(profile, module->path), *slash = strrchr(path, '/');
    const char *file_name = slash ? slash + 1 : path;
    if (!wanted)
        return module->executable ? BY_PATH : NO_MATCH;
    if (!strcmp(path, wanted))
        return BY_PATH;
    const char *wanted_slash = strrchr(wanted, '/');
    wanted = wanted_slash ? wanted_slash + 1 : wanted;
    size_t length = strlen(wanted);
    if (strncmp(file_name, wanted, length) != 0)
        return NO_MATCH;
    if (!file_name[length])
        return BY_FILE_NAME;
    return file_name[length] == '.' ? BY_STEM : NO_MATCH;
}

static bool refuse(const struct profile *profile, const char *wanted, enum match best,
                   struct error *error)
{
    AUTO_BUFFER struct buffer list = {0};
    size_t listed = 0;
    ARRAY_EACH (module, &profile->modules)
        if (match(profile, module, wanted) == best && listed++ < MOST_LISTED)
            buffer_printf(&list, "\n  %s", profile_text(profile, module->path));
    if (listed > MOST_LISTED)
        buffer_printf(&list, "\n  and %zu more", listed - MOST_LISTED);

    if (!listed)
        return error_set(error, ERROR_NO_DATA,
                         "there are no samples or calls to write. The run was too short to be "
                         "sampled, or idle in this window");
    if (best != NO_MATCH)
        return error_set(error, ERROR_AMBIGUOUS, "several modules are named %s. Give the path:%s",
                         wanted, buffer_text(&list));
    if (!wanted)
        return error_set(error, ERROR_NO_DATA,
                         "no executable has samples or calls here. Use --all-modules, or --module "
                         "with one of:%s",
                         buffer_text(&list));
    return error_set(error, ERROR_NOT_FOUND, "the profile has no module %s. It has:%s", wanted,
                     buffer_text(&list));
}

bool snapshot_find_module(const struct profile *profile, const char *wanted, uint32_t *module,
                          struct error *error)
{
    AUTO_FREE struct activity *activities = calloc(profile->modules.count + 1, sizeof *activities);
    if (!activities || !measure(profile, activities))
        return error_no_memory(error);

    /* One path can be several modules, if the file was rebuilt between runs. */
    const struct profile_module *modules = profile->modules.items;
    enum match best = NO_MATCH;
    bool ambiguous = false;
    for (uint32_t id = 0; id < profile->modules.count; id++) {
        enum match found = match(profile, &modules[id], wanted);
        if (found == NO_MATCH || found < best)
            continue;
        ambiguous =
            found == best && wanted && (ambiguous || modules[id].path != modules[*module].path);
        if (found > best || is_busier(&activities[id], &activities[*module]))
            *module = id;
        best = found;
    }
    return (best != NO_MATCH && !ambiguous) || refuse(profile, wanted, best, error);
}
