/* Names a profile's locations, one module at a time. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/base/cleanup.h"
#include "lib/symbols/module_namer.h"

enum { MAX_LABEL_SIZE = 320, MAX_FILE_NAME = 255 };

#define UNKNOWN_NAME "[unknown]"

struct label {
    char text[MAX_LABEL_SIZE];
};

static const char *module_path(const struct module_namer *namer)
{
    return profile_text(namer->profile, namer->profile->modules.items[namer->module].path);
}

/* Like [libfoo.so+0x1a40]. The vDSO's path may have brackets already. */
static struct label label_for(const char *path, const char *suffix)
{
    const char *name = basename(path);
    int length = (int)strnlen(name, MAX_FILE_NAME);
    bool bracketed = length > 2 && name[0] == '[' && name[length - 1] == ']';
    struct label label;
    snprintf(label.text, sizeof label.text, "[%.*s%s]", bracketed ? length - 2 : length,
             bracketed ? name + 1 : name, suffix);
    return label;
}

static uint32_t nameless_function(struct module_namer *namer, uint64_t start)
{
    char offset[24];
    snprintf(offset, sizeof offset, "+0x%" PRIx64, start);
    struct profile *profile = namer->profile;
    uint32_t id =
        profile_function(profile, label_for(module_path(namer), offset).text, namer->module);
    if (id != NO_ID) {
        profile->functions.items[id].address = start;
        profile->functions.items[id].local = true;
    }
    return id;
}

static uint32_t named_function(struct module_namer *namer, const struct symbol *symbol)
{
    struct profile *profile = namer->profile;
    size_t known = profile->functions.count;
    uint32_t id = profile_function(profile, symbol_text(namer->table, symbol->name), namer->module);
    if (id == known) {
        struct profile_function *function = &profile->functions.items[id];
        function->symbol = profile_string(profile, symbol_text(namer->table, symbol->linker_name));
        function->address = symbol->address;
        function->local = symbol->flags & SYMBOL_LOCAL;
    }
    return id;
}

uint32_t namer_function_of(struct module_namer *namer, const struct symbol *symbol)
{
    uint32_t *known = &namer->functions[symbol - namer->table->symbols.items];
    if (*known)
        return *known - 1;
    const struct symbol *main = &namer->table->symbols.items[symbol->function];
    bool nameless = main->flags & SYMBOL_UNNAMED;
    uint32_t id = nameless ? nameless_function(namer, main->address) : named_function(namer, main);
    namer->lacks_names |= nameless;
    if (id != NO_ID)
        namer_mark_counted(namer, id, symbol);
    *known = id + 1;
    return id;
}

uint32_t namer_function_at(struct module_namer *namer, uint64_t address)
{
    const struct symbol_table *table = namer->table;
    const struct symbol *symbol = symbol_table_find(table, address);
    if (symbol)
        return namer_function_of(namer, symbol);

    /* With no unwind entry either, all that is known is the gap between two that have one. */
    namer->lacks_names |= !(table->facts.flags & MODULE_HAS_SYMBOLS);
    size_t rank = symbol_table_rank(table, address);
    if (!rank)
        return nameless_function(namer, table->facts.text_start);
    const struct symbol *before = &table->symbols.items[rank - 1];
    return nameless_function(namer, before->address + before->size);
}

static void set_function(struct profile *profile, uint32_t location, uint32_t function)
{
    struct profile_location *at = &profile->locations.items[location];
    at->first_frame = (uint32_t)profile->frames.count;
    at->frame_count = 1;
    profile->failed |= !ARRAY_PUSH(&profile->frames, (struct profile_frame){.function = function});
}

static const struct symbol *symbol_at(const struct module_namer *namer, uint32_t location)
{
    const struct location_key *key = &namer->profile->locations.items[location].key;
    return key->module == namer->module ? symbol_table_find(namer->table, key->address) : NULL;
}

/* gcc splits a function into a head and a .part, and both call the hook. The head goes on into the
 * part either by a call, or by a jump, which looks like a second call from the head's caller. Only
 * where the head was inlined is the arc into the part the one record of a call. */
static void drop_arcs_into_parts(struct module_namer *namer)
{
    struct profile *profile = namer->profile;
    AUTO_TABLE TABLE(struct { uint64_t key; }) heads = {0}; /* a caller and a function */
    ARRAY_EACH (arc, &profile->arcs) {
        const struct symbol *callee = symbol_at(namer, arc->key.callee);
        if (callee && !(callee->flags & SYMBOL_PART)) {
            uint64_t key = (uint64_t)arc->key.caller << 32 | callee->function;
            profile->failed |= !TABLE_INTERN(&heads, &key);
        }
    }
    for (size_t i = profile->arcs.count; i--;) {
        struct arc_key arc = profile->arcs.items[i].key;
        const struct symbol *callee = symbol_at(namer, arc.callee);
        if (!callee || !(callee->flags & SYMBOL_PART))
            continue;
        const struct symbol *caller = symbol_at(namer, arc.caller);
        uint64_t key = (uint64_t)arc.caller << 32 | callee->function;
        if (TABLE_FIND(&heads, &key) ||
            (caller && caller->function == callee->function && !(caller->flags & SYMBOL_PART)))
            TABLE_REMOVE(&profile->arcs, &arc);
    }
}

static void name_from_table(struct module_namer *namer, unsigned detail)
{
    struct profile *profile = namer->profile;
    const struct symbol_table *table = namer->table;
    struct profile_module *module = &profile->modules.items[namer->module];
    module->text_start = table->facts.text_start;
    module->text_end = table->facts.text_end;
    module->text_file_offset = table->facts.text_file_offset;
    module->entry = table->facts.entry;
    module->facts = table->facts.flags | MODULE_WAS_READ;
    module->shared_debug_id =
        profile_string(profile, symbol_text(table, table->facts.shared_debug_id));
    module->has_stale_debug_file = table->facts.flags & MODULE_HAS_STALE_DEBUG_FILE;
    module->is_go = table->facts.flags & MODULE_IS_GO;
    if (!module->build_id)
        module->build_id = profile_string(profile, symbol_text(table, table->facts.build_id));

    AUTO_FREE uint8_t *patched = namer_find_patched(namer);
    namer->patched = patched;
    for (size_t i = 0; i < namer->location_count; i++) {
        uint32_t location = namer->locations[i];
        uint64_t address = profile->locations.items[location].key.address;
        set_function(profile, location, namer_function_at(namer, address));
    }
    if ((detail & SYMBOLIZE_UNUSED) && module->executable)
        ARRAY_EACH (symbol, &table->symbols)
            if (!(symbol->flags & (SYMBOL_UNNAMED | SYMBOL_STUB)))
                namer_function_of(namer, symbol);
    if (patched || (table->facts.flags & (MODULE_CALLS_HOOK | MODULE_IS_PATCHABLE)))
        drop_arcs_into_parts(namer);
    namer_drop_partial_counts(namer);
    if ((detail & SYMBOLIZE_LINES) && (table->facts.flags & MODULE_HAS_DWARF) && !profile->failed)
        namer_add_lines(namer);
    module->lacks_names = namer->lacks_names && !(table->facts.flags & MODULE_IS_VDSO);
    namer_note_bypassed_hook(namer);
    namer->patched = NULL;
}

static void name_without_table(struct module_namer *namer, const struct error *error)
{
    struct profile *profile = namer->profile;
    profile->failed |= !strcmp(error->code, ERROR_NO_MEMORY);
    if (!namer->location_count)
        return;
    struct label label = label_for(module_path(namer), "");
    uint32_t function = profile_function(profile, label.text, namer->module);
    for (size_t i = 0; i < namer->location_count; i++)
        set_function(profile, namer->locations[i], function);
    profile_note(profile, "All of %s shows as %s, since its names could not be read: %s.",
                 module_path(namer), label.text, error->message);
}

static void name_elf_module(struct module_namer *namer, unsigned detail)
{
    struct profile *profile = namer->profile;
    const struct profile_module *module = &profile->modules.items[namer->module];
    if (!namer->location_count && !module->executable)
        return;
    struct error error;
    namer->table = namer->source->open(namer->source->context, profile, module, &error);
    AUTO_FREE uint32_t *functions =
        namer->table ? calloc(namer->table->symbols.count + 1, sizeof *functions) : NULL;
    namer->functions = functions;
    if (!namer->table)
        name_without_table(namer, &error);
    else if (functions)
        name_from_table(namer, detail);
    else
        profile->failed = true;
    namer->functions = NULL;
    namer->source->close(namer->source->context);
}

static void name_listed_module(struct module_namer *namer)
{
    struct profile *profile = namer->profile;
    for (size_t i = 0; i < namer->location_count; i++) {
        uint32_t location = namer->locations[i], name = profile->locations.items[location].name;
        set_function(profile, location,
                     name ? profile_function(profile, profile_text(profile, name), namer->module)
                          : profile_function(profile, UNKNOWN_NAME, NO_ID));
    }
}

static void name_module(struct module_namer *namer, unsigned detail)
{
    uint32_t kind = namer->profile->modules.items[namer->module].kind;
    if (kind == MODULE_KIND_ELF) {
        name_elf_module(namer, detail);
        return;
    }
    if (kind < MODULE_KIND_COUNT) {
        name_listed_module(namer);
        return;
    }
    struct error error;
    error_format(&error, ERROR_BAD_FILE, "it is of a kind that only a newer gprofd knows");
    name_without_table(namer, &error);
}

static void name_markers(struct profile *profile, const uint32_t *locations, size_t count)
{
    static const char *const names[] = {
        [WIRE_MARKER_UNKNOWN] = UNKNOWN_NAME,    [WIRE_MARKER_PROFILER] = "[profiler]",
        [WIRE_MARKER_UNSAMPLED] = "[unsampled]", [WIRE_MARKER_TRUNCATED] = "[truncated]",
        [WIRE_MARKER_OVERFLOW] = "[overflow]",
    };
    for (size_t i = 0; i < count; i++) {
        uint64_t marker = profile->locations.items[locations[i]].key.address;
        const char *name = names[marker < LENGTH_OF(names) ? marker : WIRE_MARKER_UNKNOWN];
        set_function(profile, locations[i], profile_function(profile, name, NO_ID));
    }
}

static size_t group_of(const struct profile *profile, size_t location)
{
    uint64_t module = profile->locations.items[location].key.module;
    return module < profile->modules.count ? module : profile->modules.count;
}

/* Lists the locations by module, with the markers last. Group g then starts at starts[g]. */
static void sort_by_module(const struct profile *profile, uint32_t *order, uint32_t *starts)
{
    for (size_t i = 0; i < profile->locations.count; i++)
        starts[group_of(profile, i)]++;
    for (size_t group = 0; group <= profile->modules.count; group++)
        starts[group + 1] += starts[group];
    for (size_t i = profile->locations.count; i--;)
        order[--starts[group_of(profile, i)]] = (uint32_t)i;
}

static void mark_callees(struct profile *profile)
{
    ARRAY_EACH (arc, &profile->arcs)
        profile->functions.items[profile_outer_frame(profile, arc->key.callee)->function].counted =
            true;
}

bool profile_symbolize(struct profile *profile, unsigned detail, const struct symbol_source *source,
                       struct error *error)
{
    size_t modules = profile->modules.count;
    AUTO_FREE uint32_t *order = calloc(profile->locations.count + 1, sizeof *order);
    AUTO_FREE uint32_t *starts = calloc(modules + 2, sizeof *starts);
    if (!order || !starts || profile->failed)
        return error_no_memory(error);
    sort_by_module(profile, order, starts);
    for (uint32_t module = 0; module < modules && !profile->failed; module++)
        name_module(&(struct module_namer){.profile = profile,
                                           .source = source,
                                           .module = module,
                                           .locations = order + starts[module],
                                           .location_count = starts[module + 1] - starts[module]},
                    detail);
    name_markers(profile, order + starts[modules], starts[modules + 1] - starts[modules]);
    if (profile->failed)
        return error_no_memory(error);
    mark_callees(profile);
    note_partly_counted(profile);
    return !profile->failed || error_no_memory(error);
}
