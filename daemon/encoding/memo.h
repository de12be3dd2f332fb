/* Remembers which series an amount at some addresses added to, so that the next like it costs one
 * look at memory.
 *
 * Each is known by 96 bits of hash, and is not kept. Among a million different ones, the
 * chance that any two are confused is below one in 10^17. One thread uses a memo at a time. */
#ifndef DAEMON_ENCODING_MEMO_H
#define DAEMON_ENCODING_MEMO_H

#include "lib/base/table.h"

struct memo_entry {
    uint64_t check;
    uint32_t hash;
    uint32_t series_plus_one;
};

/* A zeroed one is empty. */
struct memo {
    struct memo_entry *entries;
    size_t size; /* 0 or a power of two */
    size_t count;
    uint64_t secrets[4];
};

/* Everything besides its addresses that tells one sample from another. */
struct memo_context {
    uint64_t words[2];
};

struct fingerprint {
    uint64_t low, high;
};

/* What a sample is known by. Its entry is fetched into the cache meanwhile. */
struct fingerprint memo_expect(struct memo *memo, struct memo_context context,
                               const uint64_t *addresses, size_t depth);

/* The sample's entry, or NULL when out of memory. If it has no series yet, the caller may give it
 * one before the next call. */
struct memo_entry *memo_find(struct memo *memo, struct fingerprint print);

void memo_free(struct memo *memo);

#endif
