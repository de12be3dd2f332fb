/* Works out for how much of a profile's stretch each function's calls were counted. */
#include <math.h>

#include "lib/symbols/module_namer.h"
#include "lib/symbols/names/choice.h"

enum { MAX_NOTED_NAMES = 5, MAX_NOTED_NAME = 80 };

enum { SOME_PATCHED = 1 << 0, SOME_NOT_PATCHED = 1 << 1, SKIPPED = 1 << 2 };

/* A .cold part is only ever jumped to. */
static bool can_be_called(const struct symbol_table *table, const struct symbol *symbol)
{
    return !(symbol->flags & SYMBOL_CLONE) ||
           !strstr(symbol_text(table, symbol->linker_name), ".cold");
}

static void mark_symbols(const struct symbol_table *table, struct counted_code_key code,
                         uint8_t *marks)
{
    bool is_skipped = code.start == code.end;
    for (size_t i = code.start ? symbol_table_rank(table, code.start - 1) : 0;
         i < table->symbols.count && table->symbols.items[i].address < code.end + is_skipped; i++)
        marks[i] |= is_skipped ? SKIPPED : SOME_PATCHED;
}

uint8_t *namer_find_patched(struct module_namer *namer)
{
    const struct symbol_table *table = namer->table;
    size_t count = table->symbols.count;
    uint8_t *patched = NULL;
    ARRAY_EACH (code, &namer->profile->counted_code) {
        if (code->key.module != namer->module)
            continue;
        if (!patched && !(patched = calloc(2 * count + 1, 1))) {
            namer->profile->failed = true;
            return NULL;
        }
        mark_symbols(table, code->key, patched + count);
    }
    for (size_t i = 0; patched && i < count; i++)
        if (can_be_called(table, &table->symbols.items[i]))
            patched[table->symbols.items[i].function] |=
                patched[count + i] == SOME_PATCHED ? SOME_PATCHED : SOME_NOT_PATCHED;
    return patched;
}

void namer_drop_partial_counts(struct module_namer *namer)
{
    struct profile *profile = namer->profile;
    for (size_t i = namer->patched ? profile->arcs.count : 0; i--;) {
        struct arc_key arc = profile->arcs.items[i].key;
        const struct location_key *callee = &profile->locations.items[arc.callee].key;
        const struct symbol *symbol = callee->module == namer->module
                                          ? symbol_table_find(namer->table, callee->address)
                                          : NULL;
        if (symbol && namer->patched[symbol->function] != SOME_PATCHED)
            TABLE_REMOVE(&profile->arcs, &arc);
    }
}

static double chosen_share(struct profile *profile, const struct profile_module *module,
                           const char *name)
{
    AUTO_BUFFER struct buffer scratch = {0};
    struct chosen_function function = {name, profile_text(profile, module->path),
                                       module->executable || module->patchable};
    double share = 0;
    ARRAY_EACH (choice, &profile->choices)
        if (choice_holds(profile_text(profile, choice->key), &function, &scratch))
            share += choice->share;
    profile->failed |= scratch.failed;
    return share;
}

/* An agent of the first release patches only entries that were built for it, and does not say
 * which. */
void namer_mark_counted(struct module_namer *namer, uint32_t id, const struct symbol *symbol)
{
    struct profile *profile = namer->profile;
    struct profile_function *function = &profile->functions.items[id];
    const struct profile_module *module = &profile->modules.items[namer->module];
    uint32_t flags = symbol->flags | namer->table->symbols.items[symbol->function].flags;
    double share = 0;
    if (module->hooked && (flags & SYMBOL_HOOKED))
        share = 1;
    else if (namer->patched ? namer->patched[symbol->function] == SOME_PATCHED
                            : module->patchable && (flags & SYMBOL_PATCHABLE))
        share = chosen_share(profile, module, profile_function_name(profile, id));
    if (share > 0) {
        function->counted = true;
        function->counted_parts = (uint32_t)ceil(fmin(share, 1) * COUNTED_WHOLE);
    }
}

/* A -pg function that is on a stack has called mcount. If the agent saw no call from its module,
 * that was another mcount. */
void namer_note_bypassed_hook(struct module_namer *namer)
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
                "one of its own. Load it with a plain dlopen, or build it without -pg and use "
                "`gprofctl count on --module`.",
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
