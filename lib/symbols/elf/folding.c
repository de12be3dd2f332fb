/* Gives all of their names to functions that were folded into one because their code is the same.
 * Nothing tells which of them ran, so no single name would be true. */
#include "lib/base/cleanup.h"
#include "lib/base/pool.h"
#include "lib/symbols/elf/candidates.h"
#include "lib/symbols/names/names.h"
#include "lib/symbols/tables/packing.h"

#define MORE_NAMES NAME_ALTERNATIVE "others"

struct twins {
    struct pool seen;
    struct buffer linker_name;
    struct buffer name;
    struct buffer joined;
    bool is_full;
};

static void twins_free(struct twins *twins)
{
    pool_free(&twins->seen);
    buffer_free(&twins->linker_name);
    buffer_free(&twins->name);
    buffer_free(&twins->joined);
}

/* Constructors have several symbols that demangle alike, and _name is an alias of name. */
static bool add_twin(struct twins *twins, const struct candidate *candidate)
{
    size_t length = name_length_without_clone(candidate->name);
    buffer_truncate(&twins->linker_name, 0);
    buffer_truncate(&twins->name, 0);
    buffer_append(&twins->linker_name, candidate->name,
                  length < candidate->name_length ? length : candidate->name_length);
    name_demangle(&twins->name, buffer_text(&twins->linker_name));

    const char *name = buffer_text(&twins->name), *stem = name + strspn(name, "_");
    size_t known = twins->seen.entries.count;
    uint32_t id = pool_intern(&twins->seen, stem, strlen(stem));
    if (id == known) {
        twins->is_full = known && twins->joined.size + twins->name.size > NAME_MAX_SIZE;
        if (twins->is_full)
            buffer_add(&twins->joined, MORE_NAMES);
        else
            buffer_printf(&twins->joined, "%s%s", known ? NAME_ALTERNATIVE : "", name);
    }
    return id != NO_ID && !twins->linker_name.failed && !twins->name.failed &&
           !twins->joined.failed;
}

static bool name_group(struct symbol_table *table, const struct candidate *best,
                       const struct candidate *end)
{
    CLEANUP(twins_free) struct twins twins = {0};
    for (const struct candidate *other = best; other < end && !twins.is_full; other++)
        if (other->may_be_folded && other->size == best->size && !add_twin(&twins, other))
            return false;
    if (twins.seen.entries.count > 1) {
        struct symbol *symbol = &table->symbols.items[best->symbol];
        symbol->name = texts_add(&table->texts, twins.joined.data);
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
