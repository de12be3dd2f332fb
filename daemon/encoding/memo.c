/* Open addressing over fingerprints. Every sample passes through here, so keep it fast. */
#include "daemon/encoding/memo.h"

enum { FIRST_SIZE = 32 };

static uint64_t fold(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static struct fingerprint absorb(const struct memo *memo, struct fingerprint print, uint64_t first,
                                 uint64_t second)
{
    return (struct fingerprint){fold(first ^ print.low, second ^ memo->secrets[0]),
                                fold(second ^ print.high, first ^ memo->secrets[1])};
}

static struct fingerprint fingerprint_of(const struct memo *memo, struct memo_context context,
                                         const uint64_t *addresses, size_t depth)
{
    struct fingerprint print = {memo->secrets[2], memo->secrets[3]};
    print = absorb(memo, print, context.words[0], context.words[1]);
    size_t i = 0;
    for (; i + 1 < depth; i += 2)
        print = absorb(memo, print, addresses[i], addresses[i + 1]);
    return absorb(memo, print, i < depth ? addresses[i] : 0, depth);
}

static uint32_t hash_of(struct fingerprint print)
{
    return (uint32_t)(print.low ^ print.high >> 32);
}

static struct memo_entry *probe(const struct memo *memo, uint32_t hash, uint64_t check)
{
    for (size_t position = hash;; position++) {
        struct memo_entry *entry = &memo->entries[position & (memo->size - 1)];
        if (!entry->series_plus_one || (entry->hash == hash && entry->check == check))
            return entry;
    }
}

static bool grow(struct memo *memo)
{
    struct memo larger = {.size = memo->size ? memo->size * 2 : FIRST_SIZE};
    memcpy(larger.secrets, memo->secrets, sizeof larger.secrets);
    larger.entries = calloc(larger.size, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < memo->size; i++) {
        const struct memo_entry *entry = &memo->entries[i];
        if (entry->series_plus_one) {
            *probe(&larger, entry->hash, entry->check) = *entry;
            larger.count++;
        }
    }
    free(memo->entries);
    *memo = larger;
    return true;
}

struct fingerprint memo_expect(struct memo *memo, struct memo_context context,
                               const uint64_t *addresses, size_t depth)
{
    for (size_t i = 0; !memo->size && i < LENGTH_OF(memo->secrets); i++)
        memo->secrets[i] = hash_bytes(&i, sizeof i);
    struct fingerprint print = fingerprint_of(memo, context, addresses, depth);
    if (memo->size)
        __builtin_prefetch(&memo->entries[hash_of(print) & (memo->size - 1)]);
    return print;
}

struct memo_entry *memo_find(struct memo *memo, struct fingerprint print)
{
    if (memo->count >= memo->size / 2 && !grow(memo))
        return NULL;
    uint32_t hash = hash_of(print);
    struct memo_entry *entry = probe(memo, hash, print.high);
    if (!entry->series_plus_one) {
        *entry = (struct memo_entry){.check = print.high, .hash = hash};
        memo->count++;
    }
    return entry;
}

void memo_free(struct memo *memo)
{
    free(memo->entries);
    *memo = (struct memo){0};
}
