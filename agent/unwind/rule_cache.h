/* Remembers how to step out of the code at an address. It is shared by all threads, and none ever
 * waits for another. Signal handler or sender. */
#ifndef AGENT_UNWIND_RULE_CACHE_H
#define AGENT_UNWIND_RULE_CACHE_H

#include "common/unwind/cfi.h"

enum rule_kind {
    RULE_PLAIN,
    RULE_OUTERMOST,
    RULE_NO_CFI,
};

/* The short form that nearly every cfi_row has. */
struct rule {
    uint32_t size; /* of the code that it holds for */
    int32_t cfa_offset;
    uint8_t cfa_register;
    uint8_t kind;
    /* For each of KEPT_REGISTERS in turn, its slot in words from the CFA, or 0 if it has none. */
    int16_t slots[KEPT_REGISTER_COUNT];
};

struct rule_key {
    uintptr_t address;
    uint32_t generation; /* from code_map_generation */
    bool is_leaf;
};

/* False for a row that has no short form. */
bool rule_from_row(const struct cfi_row *row, struct rule *rule);

/* cfi_step for a RULE_PLAIN. */
enum step rule_step(const struct rule *rule, struct memory *stack, struct frame *frame);

bool rule_cache_find(const struct rule_key *key, struct rule *rule);

/* The rule holds from `start`, and at the key's address. */
void rule_cache_store(const struct rule_key *key, uintptr_t start, const struct rule *rule);

#endif
