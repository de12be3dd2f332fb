/* Open addressing with linear probing, behind TABLE. */
#include "lib/base/table.h"

#include <sys/auxv.h>
#include <sys/random.h>

enum { FIRST_INDEX_SIZE = 16 };

/* Every TABLE has this layout. */
struct __attribute__((may_alias)) any_table {
    char *items;
    size_t count;
    size_t capacity;
    struct hash_index index;
};

static uint64_t mix(uint64_t value)
{
    __extension__ unsigned __int128 product = (unsigned __int128)value * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* The one global in lib. It is set before main, and only read afterwards. */
static uint64_t secret;

/* Early in boot, or in a sandbox, getrandom may fail. The kernel also leaves random bytes at exec.
 */
__attribute__((constructor)) static void choose_secret(void)
{
    if (getrandom(&secret, sizeof secret, GRND_NONBLOCK) == sizeof secret)
        return;
    uint64_t words[2];
    memcpy(words, (const void *)getauxval(AT_RANDOM), sizeof words);
    secret = mix(words[0]) ^ words[1];
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = secret + size;
    const unsigned char *next = bytes;
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *next++;
    return mix(hash ^ word);
}

bool hash_index_reserve(struct hash_index *index, size_t count)
{
    if (count < index->size / 2)
        return true;
    if (count >= NO_ID / 2)
        return false;
    size_t size = index->size ? index->size * 2 : FIRST_INDEX_SIZE;
    while (count >= size / 2)
        size *= 2;
    struct hash_slot *slots = calloc(size, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < index->size; i++) {
        if (!index->slots[i].id_plus_one)
            continue;
        size_t position = index->slots[i].hash & (size - 1);
        while (slots[position].id_plus_one)
            position = (position + 1) & (size - 1);
        slots[position] = index->slots[i];
    }
    free(index->slots);
    *index = (struct hash_index){slots, size};
    return true;
}

static char *item_in(const struct any_table *table, size_t item_size, const struct hash_slot *slot)
{
    return table->items + (slot->id_plus_one - 1) * item_size;
}

/* The key's slot, or the empty one where it belongs. */
static struct hash_slot *slot_for(const struct any_table *table, size_t item_size, const void *key,
                                  size_t key_size)
{
    uint32_t hash = (uint32_t)hash_bytes(key, key_size);
    for (size_t position = hash;;) {
        struct hash_slot *slot = hash_index_probe(&table->index, hash, &position);
        if (!slot->id_plus_one || !memcmp(item_in(table, item_size, slot), key, key_size))
            return slot;
    }
}

static void *search_items(const struct any_table *table, size_t item_size, const void *key,
                          size_t key_size)
{
    for (size_t i = 0; i < table->count; i++)
        if (!memcmp(table->items + i * item_size, key, key_size))
            return table->items + i * item_size;
    return NULL;
}

/* Makes room for one more item, and indexes a table that was filled as an array. */
static bool prepare_index(struct any_table *table, size_t item_size, size_t key_size)
{
    bool is_indexed = table->index.size || !table->count;
    if (!hash_index_reserve(&table->index, table->count))
        return false;
    for (size_t i = 0; !is_indexed && i < table->count; i++) {
        const char *key = table->items + i * item_size;
        *slot_for(table, item_size, key, key_size) =
            (struct hash_slot){(uint32_t)hash_bytes(key, key_size), (uint32_t)i + 1};
    }
    return true;
}

void *table_find(const void *table, size_t item_size, const void *key, size_t key_size)
{
    const struct any_table *any = table;
    if (!any->index.size)
        return search_items(any, item_size, key, key_size);
    const struct hash_slot *slot = slot_for(any, item_size, key, key_size);
    return slot->id_plus_one ? item_in(any, item_size, slot) : NULL;
}

void *table_intern(void *table, size_t item_size, const void *key, size_t key_size)
{
    struct any_table *any = table;
    if (!prepare_index(any, item_size, key_size))
        return NULL;
    struct hash_slot *slot = slot_for(any, item_size, key, key_size);
    if (slot->id_plus_one)
        return item_in(any, item_size, slot);
    if (any->count == any->capacity &&
        !array_grow(&any->items, &any->capacity, any->count, 1, item_size))
        return NULL;

    *slot = (struct hash_slot){(uint32_t)hash_bytes(key, key_size), (uint32_t)++any->count};
    char *item = item_in(any, item_size, slot);
    memcpy(item, key, key_size);
    memset(item + key_size, 0, item_size - key_size);
    return item;
}

/* Moves later entries back, so that no probe stops short at the hole. */
static void close_hole(struct hash_index *index, size_t hole)
{
    size_t mask = index->size - 1;
    for (size_t next = (hole + 1) & mask; index->slots[next].id_plus_one;
         next = (next + 1) & mask) {
        if (((next - index->slots[next].hash) & mask) >= ((next - hole) & mask)) {
            index->slots[hole] = index->slots[next];
            hole = next;
        }
    }
    index->slots[hole] = (struct hash_slot){0};
}

void table_remove(void *table, size_t item_size, const void *key, size_t key_size)
{
    struct any_table *any = table;
    if (!any->index.size) {
        char *found = search_items(any, item_size, key, key_size);
        if (found)
            memmove(found, any->items + --any->count * item_size, item_size);
        return;
    }
    struct hash_slot *slot = slot_for(any, item_size, key, key_size);
    if (!slot->id_plus_one)
        return;
    struct hash_slot removed = *slot;
    close_hole(&any->index, (size_t)(slot - any->index.slots));

    char *item = item_in(any, item_size, &removed);
    char *last = any->items + --any->count * item_size;
    if (item != last) {
        slot_for(any, item_size, last, key_size)->id_plus_one = removed.id_plus_one;
        memcpy(item, last, item_size);
    }
}

void table_free(void *table)
{
    struct any_table *any = table;
    free(any->items);
    free(any->index.slots);
    memset(any, 0, sizeof *any);
}
