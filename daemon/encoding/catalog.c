/* Adds to a catalog. */
#include "daemon/encoding/catalog.h"

#include "daemon/base/limits.h"

enum { ALLOCATION_OVERHEAD = 48 };

uint32_t catalog_text(struct catalog *catalog, const void *bytes, size_t size)
{
    size_t known = catalog->texts.entries.count;
    uint32_t text = pool_intern(&catalog->texts, bytes, size);
    if (catalog->texts.entries.count > known)
        catalog->text_size += size + ALLOCATION_OVERHEAD;
    return text;
}

uint32_t catalog_module(struct catalog *catalog, const struct module_key *file, const char *path,
                        const char *build_id, uint16_t flags, uint16_t kind)
{
    struct catalog_module_key key = {.file = *file, .flags = flags, .kind = kind};
    key.path = catalog_text(catalog, path, strlen(path));
    key.build_id = catalog_text(catalog, build_id, strlen(build_id));
    if (key.path == NO_ID || key.build_id == NO_ID)
        return NO_ID;
    const struct catalog_module *module = TABLE_INTERN(&catalog->modules, &key);
    return TABLE_ID(&catalog->modules, module);
}

uint32_t catalog_location(struct catalog *catalog, uint64_t address)
{
    const struct catalog_location *location = TABLE_INTERN(&catalog->locations, &address);
    return TABLE_ID(&catalog->locations, location);
}

uint32_t catalog_thread(struct catalog *catalog, uint64_t id, uint32_t pid)
{
    struct catalog_thread_key key = {id, pid};
    const struct catalog_thread *thread = TABLE_INTERN(&catalog->threads, &key);
    return TABLE_ID(&catalog->threads, thread);
}

uint32_t catalog_series(struct catalog *catalog, struct series_key key)
{
    if (key.thread == NO_ID || key.subject == NO_ID || key.detail == NO_ID)
        return NO_ID;
    const struct series *series = TABLE_INTERN(&catalog->series, &key);
    return TABLE_ID(&catalog->series, series);
}

static uint32_t child_of(struct catalog *catalog, uint32_t parent, uint64_t address)
{
    const struct profile_stack *next = tree_next_child(&catalog->tree, parent);
    if (next && catalog->locations.items[next->key.location].key == address)
        return parent + 1;
    struct stack_key key = {parent, catalog_location(catalog, address)};
    return key.location == NO_ID ? NO_ID : tree_node(&catalog->tree, key);
}

uint32_t catalog_stack(struct catalog *catalog, const uint64_t *addresses, size_t depth)
{
    const uint64_t leaf_only[] = {addresses[0], WIRE_MARKER_OVERFLOW};
    if (catalog_size(catalog) > MAX_CATALOG_SIZE) {
        addresses = leaf_only;
        depth = LENGTH_OF(leaf_only);
    }
    uint32_t node = NO_ID;
    do
        node = child_of(catalog, node, addresses[--depth]);
    while (depth && node != NO_ID);
    return node;
}

#define TABLE_SIZE(table)                                                                          \
    ((table).count * sizeof *(table).items + (table).index.size * sizeof(struct hash_slot))

size_t catalog_size(const struct catalog *catalog)
{
    return catalog->text_size + TABLE_SIZE(catalog->modules) + TABLE_SIZE(catalog->locations) +
           tree_size(&catalog->tree) + TABLE_SIZE(catalog->threads) + TABLE_SIZE(catalog->series) +
           catalog->memo.size * sizeof(struct memo_entry);
}

void catalog_free(struct catalog *catalog)
{
    pool_free(&catalog->texts);
    table_free(&catalog->modules);
    table_free(&catalog->locations);
    tree_free(&catalog->tree);
    table_free(&catalog->threads);
    table_free(&catalog->series);
    memo_free(&catalog->memo);
    *catalog = (struct catalog){0};
}
