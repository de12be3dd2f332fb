/* Open addressing over a vector of entries. Runs in the sender. */
#include "agent/base/tally.h"

enum { FIRST_SLOTS = 256 };

/* A slot holds an entry's offset plus one. */
typedef uint32_t index_slot;

static size_t slot_count(const struct tally *tally)
{
    return tally->index.size / sizeof(index_slot);
}

static size_t entry_size(size_t words)
{
    return sizeof(struct tally_entry) + words * sizeof(uint64_t);
}

static struct tally_entry *entry_in(const struct tally *tally, index_slot slot)
{
    return (void *)(tally->entries.bytes + slot - 1);
}

static index_slot *slot_for(const struct tally *tally, uint32_t hash, const uint64_t *key,
                            size_t words)
{
    index_slot *slots = (void *)tally->index.bytes;
    for (size_t position = hash;; position++) {
        index_slot *slot = &slots[position & (slot_count(tally) - 1)];
        if (!*slot)
            return slot;
        const struct tally_entry *entry = entry_in(tally, *slot);
        if (entry->hash == hash && entry->words == words &&
            bytes_equal(entry->key, key, words * sizeof *key))
            return slot;
    }
}

static bool grow_index(struct tally *tally)
{
    size_t slots = FIRST_SLOTS, old_size = tally->index.size;
    while (slots / 2 <= tally->count)
        slots *= 2;
    if (!vector_extend(&tally->index, slots * sizeof(index_slot) - old_size))
        return false;
    bytes_zero(tally->index.bytes, old_size);
    TALLY_EACH (entry, tally)
        *slot_for(tally, entry->hash, entry->key, entry->words) =
            (index_slot)((char *)entry - tally->entries.bytes + 1);
    return true;
}

static struct tally_entry *append(struct tally *tally, uint32_t hash, const uint64_t *key,
                                  size_t words, size_t limit)
{
    size_t offset = tally->entries.size;
    if (offset >= limit || !vector_reserve(&tally->entries, entry_size(words)))
        return NULL;
    tally->entries.size += entry_size(words);
    tally->count++;
    struct tally_entry *entry = (void *)(tally->entries.bytes + offset);
    *entry = (struct tally_entry){.words = (uint32_t)words, .hash = hash};
    bytes_copy(entry->key, key, words * sizeof *key);
    return entry;
}

struct tally_entry *tally_append(struct tally *tally, const uint64_t *key, size_t words,
                                 size_t limit)
{
    return append(tally, (uint32_t)hash_words(key, words), key, words, limit);
}

struct tally_entry *tally_get(struct tally *tally, const uint64_t *key, size_t words, size_t limit)
{
    if (tally->count >= slot_count(tally) / 2 && !grow_index(tally))
        return NULL;
    uint32_t hash = (uint32_t)hash_words(key, words);
    index_slot *slot = slot_for(tally, hash, key, words);
    if (*slot)
        return entry_in(tally, *slot);
    size_t offset = tally->entries.size;
    struct tally_entry *entry = append(tally, hash, key, words, limit);
    if (entry)
        *slot = (index_slot)offset + 1;
    return entry;
}

struct tally_entry *tally_next(const struct tally *tally, struct tally_entry *entry)
{
    size_t offset =
        entry ? (size_t)((char *)entry - tally->entries.bytes) + entry_size(entry->words) : 0;
    return offset < tally->entries.size ? (void *)(tally->entries.bytes + offset) : NULL;
}

void tally_clear(struct tally *tally)
{
    /* The next load is usually like the last, so a well-used index keeps its size. */
    if (tally->count >= slot_count(tally) / 8)
        bytes_zero(tally->index.bytes, tally->index.size);
    else
        vector_consume(&tally->index, tally->index.size);
    vector_consume(&tally->entries, tally->entries.size);
    tally->count = 0;
}

void tally_free(struct tally *tally)
{
    vector_free(&tally->entries);
    vector_free(&tally->index);
    tally->count = 0;
}
