/* Gives all of their names to functions that were folded into one because their code is the same.
 * Nothing tells which of them ran, so no single name would be true. */
#include "lib/base/cleanup.h"
#include "lib/base/pool.h"
#include "lib/symbols/elf/candidates.h"
#include "lib/symbols/names/names.h"
#include "lib/symbols/tables/packing.h"

#define MORE_NAMES NAME_ALTERNATIVE "others"

struct folded_names {
    struct pool seen;
    struct buffer linker_name;
    struct buffer name;
    struct buffer joined;
    bool is_full;
};

static void folded_names_free(struct folded_names *names)
{
    pool_free(&names->seen);
    buffer_free(&names->linker_name);
    buffer_free(&names->name);
    buffer_free(&names->joined);
}

/* Constructors have several symbols that demangle alike, and _name is an alias of name. */
static bool add_name(struct folded_names *names, const struct candidate *candidate)
{
    size_t length = name_length_without_clone(candidate->name);
    buffer_truncate(&names->linker_name, 0);
    buffer_truncate(&names->name, 0);
    buffer_append(&names->linker_name, candidate->name,
                  length < candidate->name_length ? length : candidate->name_length);
    name_demangle(&names->name, buffer_text(&names->linker_name));

    const char *name = buffer_text(&names->name), *stem = name + strspn(name, "_");
    size_t known = names->seen.entries.count;
    uint32_t id = pool_intern(&names->seen, stem, strlen(stem));
    if (id == known) {
        names->is_full = known && names->joined.size + names->name.size > NAME_MAX_SIZE;
        if (names->is_full)
            buffer_add(&names->joined, MORE_NAMES);
        else
            buffer_printf(&names->joined, "%s%s", known ? NAME_ALTERNATIVE : "", name);
    }
    return id != NO_ID && !names->linker_name.failed && !names->name.failed &&
           !names->joined.failed;
}

static bool name_group(struct symbol_table *table, const struct candidate *best,
                       const struct candidate *end)
{
    CLEANUP(folded_names_free) struct folded_names names = {0};
    for (const struct candidate *other = best; other < end && !names.is_full; other++)
        if (other->may_be_folded && other->size == best->size && !add_name(&names, other))
            return false;
    if (names.seen.entries.count > 1) {
        struct symbol *symbol = &table->symbols.items[best->symbol];
        symbol->name = texts_add(&table->texts, names.joined.data);
        symbol->function = best->symbol;
        symbol->flags |= SYMBOL_FOLDED;
    }
    return true;
}

bool name_folded_functions(struct symbol_table *table, const struct candidates *candidates)
{
    ARRAY_EACH (best, &candidates->list) {
        if (!best->chosen || !best->may_be_folded)
            continue;
        const struct candidate *end = best, *last = candidates->list.items + candidates->list.count;
        bool differ = false;
        for (; end < last && end->address == best->address; end++)
            differ |= end->may_be_folded && strcmp(end->name, best->name) != 0;
        if (differ && !name_group(table, best, end))
            return false;
    }
    return true;
}
