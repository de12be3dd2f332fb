/* The hash table: an ARRAY in order of insertion, with an index. A zeroed one is empty.
 *
 * An item's first member is named `key`, and is compared as bytes, so it must have no padding. An
 * item's position serves as its id until something is removed. Adding moves the items.
 *
 * An empty table may be filled as an ARRAY, with distinct keys. It is indexed at the next
 * TABLE_INTERN, and until then searched item by item. */
#ifndef LIB_BASE_TABLE_H
#define LIB_BASE_TABLE_H

#include <stdint.h>

#include "lib/base/array.h"

#define NO_ID UINT32_MAX

struct hash_slot {
    uint32_t hash;
    uint32_t id_plus_one;
};

struct hash_index {
    struct hash_slot *slots;
    size_t size; /* 0 or a power of two */
};

#define TABLE(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
        struct hash_index index;                                                                   \
    }

#define TABLE_CALL(function, table, key_pointer)                                                   \
    function(table, sizeof *(table)->items, 1 ? (key_pointer) : &(table)->items->key,              \
             sizeof(__typeof__((table)->items->key)))

/* The item with that key, or NULL. */
#define TABLE_FIND(table, key) ((__typeof__((table)->items))TABLE_CALL(table_find, table, key))

/* The item with that key, appended with its other members zero if new. NULL when out of memory. */
#define TABLE_INTERN(table, key) ((__typeof__((table)->items))TABLE_CALL(table_intern, table, key))

/* The last item takes the removed one's place. */
#define TABLE_REMOVE(table, key) TABLE_CALL(table_remove, table, key)

/* The position of an item from one of the calls above, or NO_ID for NULL. */
#define TABLE_ID(table, item) ((item) ? (uint32_t)((item) - (table)->items) : NO_ID)

/* For a local TABLE: frees it when it leaves scope. */
#define AUTO_TABLE __attribute__((cleanup(table_free)))

/* Moves a table into a new local one and leaves it empty, so that its items can be added back. */
#define TAKE_TABLE(local, table)                                                                   \
    AUTO_TABLE __typeof__(table)(local) = (table);                                                 \
    memset(&(table), 0, sizeof(table))

void *table_find(const void *table, size_t item_size, const void *key, size_t key_size);
void *table_intern(void *table, size_t item_size, const void *key, size_t key_size);
void table_remove(void *table, size_t item_size, const void *key, size_t key_size);
void table_free(void *table);

/* Differs from run to run, so that a peer cannot plan collisions. Never store it. */
uint64_t hash_bytes(const void *bytes, size_t size);

/* The index alone, for keys of varying size. Makes room for one entry beyond `count`. */
bool hash_index_reserve(struct hash_index *index, size_t count);

/* The first slot from `position` on that is empty or has this hash. The index must have slots. */
static inline struct hash_slot *hash_index_probe(const struct hash_index *index, uint32_t hash,
                                                 size_t *position)
{
    for (;;) {
        struct hash_slot *slot = &index->slots[(*position)++ & (index->size - 1)];
        if (!slot->id_plus_one || slot->hash == hash)
            return slot;
    }
}

#endif
