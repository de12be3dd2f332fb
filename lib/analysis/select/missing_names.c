/* Notes the stripped files whose nameless functions matter in what was selected. */
#include "lib/analysis/select/gaps.h"
#include "lib/base/buffer.h"
#include "lib/base/cleanup.h"
#include "lib/profile/amounts.h"
#include "lib/symbols/tables/symbol_table.h"

#define NOTED_SHARE 0.01
#define LACKS_SYMBOLS " lacks symbols, so some functions show as "

enum {
    START_UP_FRAMES = 3, /* every stack begins in these, whose names nobody misses */
    MAX_FILES = 64,      /* each has a bit, and further ones share the last */
    MAX_NOTED_PATHS = 600,
};

struct stripped_file {
    uint32_t key; /* its path */
    const char *cure;
    double amount, calls;
};

struct stripped {
    TABLE(struct stripped_file) files;
    double amount, calls; /* in the whole profile */
};

struct path {
    uint64_t files; /* those that a stack passes through without a name */
    uint32_t depth;
};

static uint64_t bit_of(size_t file)
{
    return UINT64_C(1) << (file < MAX_FILES ? file : MAX_FILES - 1);
}

static uint64_t nameless_in(const struct stripped *stripped, const struct profile *profile,
                            uint32_t location)
{
    struct function_key key =
        profile->functions.items[profile_outer_frame(profile, location)->function].key;
    const struct stripped_file *file = profile_text(profile, key.name)[0] == '['
                                           ? TABLE_FIND(&stripped->files, &key.module_path)
                                           : NULL;
    return file ? bit_of(TABLE_ID(&stripped->files, file)) : 0;
}

static void add_to_files(struct stripped *stripped, uint64_t files, uint64_t amount, uint64_t calls)
{
    stripped->amount += (double)amount;
    stripped->calls += (double)calls;
    for (size_t i = 0; files && i < stripped->files.count; i++) {
        stripped->files.items[i].amount += files & bit_of(i) ? (double)amount : 0;
        stripped->files.items[i].calls += files & bit_of(i) ? (double)calls : 0;
    }
}

static bool measure(struct stripped *stripped, const struct profile *profile)
{
    AUTO_FREE struct path *paths = calloc(profile->stacks.count + 1, sizeof *paths);
    if (!paths)
        return false;
    for (size_t id = 0; id < profile->stacks.count; id++) {
        struct stack_key at = profile->stacks.items[id].key;
        paths[id] = at.parent == NO_ID ? (struct path){0} : paths[at.parent];
        if (++paths[id].depth > START_UP_FRAMES)
            paths[id].files |= nameless_in(stripped, profile, at.location);
    }
    ARRAY_EACH (sample, &profile->samples) {
        uint32_t stack = sample->key.stack, leaf = profile->stacks.items[stack].key.location;
        if (sample->key.metric == profile->metric)
            add_to_files(stripped, paths[stack].files | nameless_in(stripped, profile, leaf),
                         amount_size(sample->amount), 0);
    }
    ARRAY_EACH (arc, &profile->arcs)
        add_to_files(stripped, nameless_in(stripped, profile, arc->key.callee), 0, arc->count);
    return true;
}

/* Files with the same cure share a note, as far as it has room. */
static void add_notes(struct profile *profile, struct stripped *stripped)
{
    ARRAY_EACH (file, &stripped->files)
        if (file->amount <= stripped->amount * NOTED_SHARE &&
            file->calls <= stripped->calls * NOTED_SHARE)
            file->cure = NULL;
    ARRAY_EACH (first, &stripped->files) {
        const char *cure = first->cure, *path = profile_text(profile, first->key);
        if (!cure)
            continue;
        AUTO_BUFFER struct buffer others = {0};
        ARRAY_EACH (file, &stripped->files) {
            const char *other = profile_text(profile, file->key);
            if (file <= first || file->cure != cure ||
                strlen(path) + others.size + strlen(other) > MAX_NOTED_PATHS)
                continue;
            buffer_printf(&others, "%s%s", others.size ? ", " : " The same goes for ", other);
            file->cure = NULL;
        }
        profile->failed |= others.failed;
        profile_note(profile, "%s" LACKS_SYMBOLS "[%s+0x...]. %s%s%s", path, basename(path), cure,
                     buffer_text(&others), others.size ? "." : "");
    }
}

static void drop_earlier_notes(struct profile *profile)
{
    size_t kept = 0;
    ARRAY_EACH (note, &profile->notes)
        if (!strstr(profile_text(profile, *note), LACKS_SYMBOLS))
            profile->notes.items[kept++] = *note;
    profile->notes.count = kept;
}

/* A file from the first release has its notes, and no marks on its modules. */
static bool is_noted(const struct profile *profile, const char *path)
{
    ARRAY_EACH (note, &profile->notes) {
        const char *text = profile_text(profile, *note);
        if (*path == '/' && strstr(text, LACKS_SYMBOLS) && strstr(text, path))
            return true;
    }
    return false;
}

void profile_note_missing_names(struct profile *profile)
{
    AUTO_TABLE struct stripped stripped = {0};
    ARRAY_EACH (module, &profile->modules) {
        module->lacks_names |= is_noted(profile, profile_text(profile, module->path));
        struct stripped_file *file =
            module->lacks_names ? TABLE_INTERN(&stripped.files, &module->path) : NULL;
        profile->failed |= module->lacks_names && !file;
        if (file)
            file->cure = cure_for_missing_names(module->has_stale_debug_file, module->build_id);
    }
    if (!stripped.files.count)
        return;
    profile->failed |= !measure(&stripped, profile);
    drop_earlier_notes(profile);
    add_notes(profile, &stripped);
}

json_t *answer_without_notes_on_names(json_t *answer)
{
    json_t *notes = json_object_get(answer, "notes");
    for (size_t i = json_array_size(notes); i--;)
        if (strstr(json_string_value(json_array_get(notes, i)), LACKS_SYMBOLS))
            json_array_remove(notes, i);
    return answer;
}
