/* Adds to a catalog. Every sample passes through catalog_stack, so that is the part to keep fast.
 */
#include "daemon/history/catalog.h"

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
                        const char *build_id, uint32_t flags)
{
    struct catalog_module_key key = {.file = *file, .flags = flags};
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

static bool node_is(const struct catalog *catalog, uint32_t node, const uint64_t *addresses,
                    size_t depth)
{
    for (size_t i = 0; i < depth; i++) {
        if (node == NO_ID)
            return false;
        struct stack_key key = catalog->nodes.items[node].key;
        if (catalog->locations.items[key.location].key != addresses[i])
            return false;
        node = key.parent;
    }
    return node == NO_ID;
}

static uint32_t add_nodes(struct catalog *catalog, const uint64_t *addresses, size_t depth)
{
    uint32_t parent = NO_ID;
    while (depth--) {
        struct stack_key key = {parent, catalog_location(catalog, addresses[depth])};
        const struct profile_stack *node =
            key.location == NO_ID ? NULL : TABLE_INTERN(&catalog->nodes, &key);
        if (!node)
            return NO_ID;
        parent = TABLE_ID(&catalog->nodes, node);
    }
    return parent;
}

uint32_t catalog_stack(struct catalog *catalog, const uint64_t *addresses, size_t depth)
{
    if (!hash_index_reserve(&catalog->stacks, catalog->stack_count))
        return NO_ID;
    uint32_t hash = (uint32_t)hash_bytes(addresses, depth * sizeof *addresses);
    struct hash_slot *slot;
    for (size_t position = hash;
         (slot = hash_index_probe(&catalog->stacks, hash, &position))->id_plus_one;)
        if (node_is(catalog, slot->id_plus_one - 1, addresses, depth))
            return slot->id_plus_one - 1;

    if (catalog_size(catalog) > MAX_CATALOG_SIZE)
        return add_nodes(catalog, (uint64_t[]){addresses[0], WIRE_MARKER_OVERFLOW}, 2);
    uint32_t node = add_nodes(catalog, addresses, depth);
    if (node != NO_ID) {
        *slot = (struct hash_slot){hash, node + 1};
        catalog->stack_count++;
    }
    return node;
}

#define TABLE_SIZE(table)                                                                          \
    ((table).count * sizeof *(table).items + (table).index.size * sizeof(struct hash_slot))

size_t catalog_size(const struct catalog *catalog)
{
    return catalog->text_size + TABLE_SIZE(catalog->modules) + TABLE_SIZE(catalog->locations) +
           TABLE_SIZE(catalog->nodes) + TABLE_SIZE(catalog->threads) + TABLE_SIZE(catalog->series) +
           catalog->stacks.size * sizeof(struct hash_slot);
}

void catalog_free(struct catalog *catalog)
{
    pool_free(&catalog->texts);
    table_free(&catalog->modules);
    table_free(&catalog->locations);
    table_free(&catalog->nodes);
    table_free(&catalog->threads);
    table_free(&catalog->series);
    free(catalog->stacks.slots);
    *catalog = (struct catalog){0};
}
