/* Interns byte strings. */
#include "lib/base/pool.h"

static struct hash_slot *slot_for(const struct pool *pool, uint32_t hash, const void *bytes,
                                  size_t size)
{
    for (size_t position = hash;;) {
        struct hash_slot *slot = hash_index_probe(&pool->index, hash, &position);
        if (!slot->id_plus_one)
            return slot;
        const struct pool_entry *entry = &pool->entries.items[slot->id_plus_one - 1];
        if (entry->size == size && (!size || !memcmp(entry->bytes, bytes, size)))
            return slot;
    }
}

uint32_t pool_find(const struct pool *pool, const void *bytes, size_t size)
{
    if (!pool->entries.count)
        return NO_ID;
    return slot_for(pool, (uint32_t)hash_bytes(bytes, size), bytes, size)->id_plus_one - 1;
}

uint32_t pool_intern(struct pool *pool, const void *bytes, size_t size)
{
    if (!hash_index_reserve(&pool->index, pool->entries.count) || !ARRAY_RESERVE(&pool->entries, 1))
        return NO_ID;
    uint32_t hash = (uint32_t)hash_bytes(bytes, size);
    struct hash_slot *slot = slot_for(pool, hash, bytes, size);
    if (!slot->id_plus_one) {
        char *copy = malloc(size + 1);
        if (!copy)
            return NO_ID;
        if (size)
            memcpy(copy, bytes, size);
        copy[size] = '\0';
        pool->entries.items[pool->entries.count++] = (struct pool_entry){copy, size};
        *slot = (struct hash_slot){hash, (uint32_t)pool->entries.count};
    }
    return slot->id_plus_one - 1;
}

void pool_free(struct pool *pool)
{
    ARRAY_EACH (entry, &pool->entries)
        free(entry->bytes);
    ARRAY_FREE(&pool->entries);
    free(pool->index.slots);
    pool->index = (struct hash_index){0};
}
