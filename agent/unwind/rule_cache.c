/* A cache of unwind rules, with a sequence lock on each entry. A writer that is interrupted,
 * or left behind by fork, only makes its one entry miss. Signal handler or sender. */
#include "agent/unwind/rule_cache.h"

#include <stdatomic.h>

#include "agent/unwind/code_map.h"

enum {
    WORD = sizeof(uint64_t),
    RULE_WORDS = (sizeof(struct rule) + WORD - 1) / WORD,
    FP_INDEX = __builtin_popcount(KEPT_REGISTERS & ((1U << REGISTER_FP) - 1)),

    ENTRY_COUNT = 1 << 11,

    /* Any instruction may be a leaf, while return addresses are few and keep coming back. Each
     * kind has its own index, so that the first does not evict the second. The leaves of one
     * stretch of code share a few places, since a rule mostly holds for a function's whole body. */
    CALLER_BITS = 12,
    LEAF_BITS = 9,
    LEAF_WAYS = 4,
    LEAF_STRETCH = 256,
};

union rule_words {
    struct rule rule;
    uint64_t words[RULE_WORDS];
};

struct entry {
    _Atomic uint32_t sequence; /* odd while it is being written */
    _Atomic uint32_t generation;
    _Atomic uintptr_t start;
    _Atomic uint64_t words[RULE_WORDS];
};

/* Entries are used in turn. A sample finds every page cold, so those in use must lie together. */
static struct {
    _Atomic uint16_t callers[1 << CALLER_BITS];
    _Atomic uint16_t leaves[LEAF_WAYS << LEAF_BITS];
    _Atomic uint32_t store_count;
    struct entry entries[ENTRY_COUNT];
} cache;

bool rule_from_row(const struct cfi_row *row, struct rule *rule)
{
    rule->kind = row->kinds[row->return_register] == CFI_UNDEFINED ? RULE_OUTERMOST : RULE_PLAIN;
    rule->size = (uint32_t)(row->end - row->start);
    rule->cfa_register = row->cfa_register;
    rule->cfa_offset = row->cfa_offset;
    if (rule->kind == RULE_OUTERMOST)
        return true;
    int16_t *slot = rule->slots;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        bool is_kept = (uint32_t)KEPT_REGISTERS >> number & 1;
        int16_t words = (int16_t)(row->operands[number] / WORD);
        bool fits = is_kept && words && words * WORD == row->operands[number];
        if (row->kinds[number] != CFI_SAME && !(row->kinds[number] == CFI_AT_OFFSET && fits))
            return false;
        if (is_kept)
            *slot++ = words;
    }
    return row->cfa_kind == CFI_IS_OFFSET && row->return_register == REGISTER_RETURN &&
           !row->is_signal_frame;
}

enum step rule_step(const struct rule *rule, struct memory *stack, struct frame *frame)
{
    uint64_t cfa;
    enum step step = cfi_find_cfa(frame, stack, rule->cfa_register, rule->cfa_offset,
                                  (int64_t)rule->slots[FP_INDEX] * WORD, &cfa);
    if (step != STEP_DONE)
        return step;
    /* Assembly may keep its frame's address in a scratch register, across a helper that spares it.
     */
    if (!frame->interrupted)
        frame->known &= KEPT_REGISTERS;
    frame_set(frame, REGISTER_SP, cfa);
    const int16_t *slot = rule->slots;
    for (uint32_t left = KEPT_REGISTERS; left; left &= left - 1, slot++)
        if (*slot)
            frame_set_slot(frame, (unsigned)__builtin_ctz(left), cfa + (uint64_t)*slot * WORD);
    return cfi_return(frame, stack, REGISTER_RETURN);
}

static size_t top_bits(uint64_t value, unsigned bits)
{
    return value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

static _Atomic uint16_t *places_for(const struct rule_key *key)
{
    if (key->is_leaf)
        return &cache.leaves[top_bits(key->address / LEAF_STRETCH, LEAF_BITS) * LEAF_WAYS];
    return &cache.callers[top_bits(key->address, CALLER_BITS)];
}

static bool read_entry(struct entry *entry, const struct rule_key *key, struct rule *rule)
{
    union rule_words copy;
    uint32_t sequence = atomic_load_explicit(&entry->sequence, memory_order_acquire);
    uintptr_t start = atomic_load_explicit(&entry->start, memory_order_acquire);
    if (sequence % 2 ||
        atomic_load_explicit(&entry->generation, memory_order_acquire) != key->generation)
        return false;
    for (size_t i = 0; i < RULE_WORDS; i++)
        copy.words[i] = atomic_load_explicit(&entry->words[i], memory_order_acquire);
    *rule = copy.rule;
    return key->address - start < rule->size &&
           atomic_load_explicit(&entry->sequence, memory_order_relaxed) == sequence;
}

bool rule_cache_find(const struct rule_key *key, struct rule *rule)
{
    if (key->generation == CODE_MAP_CHANGING)
        return false;
    const _Atomic uint16_t *places = places_for(key);
    for (size_t way = 0; way < (key->is_leaf ? LEAF_WAYS : 1); way++)
        if (read_entry(&cache.entries[places[way]], key, rule))
            return true;
    return false;
}

void rule_cache_store(const struct rule_key *key, uintptr_t start, const struct rule *rule)
{
    uint16_t number = cache.store_count++ % ENTRY_COUNT;
    struct entry *entry = &cache.entries[number];
    union rule_words copy = {.words = {0}};
    copy.rule = *rule;
    uint32_t sequence = atomic_load_explicit(&entry->sequence, memory_order_relaxed);
    if (sequence % 2 || !atomic_compare_exchange_strong(&entry->sequence, &sequence, sequence + 1))
        return;
    atomic_store_explicit(&entry->start, start, memory_order_release);
    atomic_store_explicit(&entry->generation, key->generation, memory_order_release);
    for (size_t i = 0; i < RULE_WORDS; i++)
        atomic_store_explicit(&entry->words[i], copy.words[i], memory_order_release);
    atomic_store_explicit(&entry->sequence, sequence + 2, memory_order_release);
    places_for(key)[key->is_leaf ? number % LEAF_WAYS : 0] = number;
}
