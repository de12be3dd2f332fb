/* The sender's hash table: two numbers for each key of any length, kept in order of arrival.
 * A zeroed tally is empty. Adding moves the entries. */
#ifndef AGENT_BASE_TALLY_H
#define AGENT_BASE_TALLY_H

#include "agent/base/vector.h"

struct tally_entry {
    uint32_t words; /* in the key */
    uint32_t hash;
    int64_t values[2];
    uint64_t key[];
};

struct tally {
    struct vector entries;
    struct vector index;
    size_t count;
};

#define TALLY_EACH(entry, tally)                                                                   \
    for (struct tally_entry * (entry) = tally_next(tally, NULL); (entry);                          \
         (entry) = tally_next(tally, entry))

/* The key's entry. A new one is added while the entries take less than `limit` bytes; past that,
 * or when out of memory, the result is NULL. */
struct tally_entry *tally_get(struct tally *tally, const uint64_t *key, size_t words, size_t limit);

/* The same without the search, so a key may come to have several entries. */
struct tally_entry *tally_append(struct tally *tally, const uint64_t *key, size_t words,
                                 size_t limit);

struct tally_entry *tally_next(const struct tally *tally, struct tally_entry *entry);
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

#endif
