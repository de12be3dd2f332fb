/* Which line of a map names each address. It has room for a fixed number of stretches of code, and
 * then forgets the oldest that no sample has met lately. Only the sender uses one. */
#ifndef AGENT_JIT_CODE_INDEX_H
#define AGENT_JIT_CODE_INDEX_H

#include "agent/base/vector.h"

enum { MOST_INDEXED_CODE = 1 << 17 };

struct named_code {
    uint64_t start;
    uint64_t end;
    uint64_t name;          /* from names_address */
    uint64_t position : 46; /* of the name's text, in its file */
    uint64_t length : 12;
    uint64_t file : 4;
    uint64_t was_found : 1;
};

/* A zeroed one is empty. */
struct code_index {
    struct vector nodes;
    uint32_t root;
    uint32_t first_free;
    uint32_t oldest;
    bool has_forgotten;
};

/* The code takes the place of whatever it overlaps. */
void code_index_add(struct code_index *index, const struct named_code *code);

/* NULL if no code holds the address. Good until the index changes. */
const struct named_code *code_index_find(struct code_index *index, uint64_t address);

/* Leaves it empty. */
void code_index_free(struct code_index *index);

#endif
