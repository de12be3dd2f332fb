/* Keeps parsed symbol tables in bounded memory. The store's lock is held throughout. */
#include "daemon/modules/internal.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"

/* Tables in recent use may take more, or a huge program would be parsed anew for every query. */
enum { IDLE_CACHE_SIZE = 32 << 20, BUSY_CACHE_SIZE = 320 << 20, IDLE_SECONDS = 120 };

static size_t size_of(const struct shared_table *shared)
{
    return shared->table.symbols.count * sizeof(struct symbol) + shared->table.texts.size +
           shared->inlined.functions.count * sizeof(struct source_function) +
           shared->inlined.texts.size;
}

void shared_table_release(struct shared_table *table)
{
    if (!table || --table->users)
        return;
    symbol_table_free(&table->table);
    line_table_free(&table->inlined);
    free(table);
}

void cache_drop(struct module_store *store, struct module *module)
{
    if (module->cached)
        store->cached_size -= size_of(module->cached);
    shared_table_release(TAKE(module->cached));
}

static struct module *least_recently_used(const struct module_store *store)
{
    struct module *oldest = NULL;
    ARRAY_EACH (entry, &store->modules)
        if (entry->module->cached && (!oldest || entry->module->used_ns < oldest->used_ns))
            oldest = entry->module;
    return oldest;
}

void cache_trim(struct module_store *store)
{
    int64_t idle_before = monotonic_ns() - IDLE_SECONDS * SECOND;
    while (store->cached_size > IDLE_CACHE_SIZE) {
        struct module *oldest = least_recently_used(store);
        if (!oldest || (oldest->used_ns > idle_before && store->cached_size <= BUSY_CACHE_SIZE))
            return;
        cache_drop(store, oldest);
    }
}

void cache_put(struct module_store *store, struct module *module, struct shared_table *table)
{
    cache_drop(store, module);
    module->cached = table;
    module->used_ns = monotonic_ns();
    table->users++;
    store->cached_size += size_of(table);
    cache_trim(store);
}

void cache_add_inlined(struct module_store *store, const struct module *module,
                       struct shared_table *table, struct line_table *inlined)
{
    if (table->inlined.functions.count)
        return;
    size_t size = size_of(table);
    table->inlined = *inlined;
    *inlined = (struct line_table){0};
    if (module->cached == table)
        store->cached_size += size_of(table) - size;
    cache_trim(store);
}
