/* Stacks that share their callers, as nodes that each name a parent.
 *
 * Most nodes are added right after their parent, and are found by looking there. Only the others
 * are in the index, which keeps it small. One thread uses a tree at a time. */
#ifndef DAEMON_ENCODING_TREE_H
#define DAEMON_ENCODING_TREE_H

#include "lib/profile/profile.h"

/* A zeroed one is empty. */
struct tree {
    ARRAY(struct profile_stack) nodes;
    struct hash_index index;
    size_t indexed;
    uint64_t seed;
};

/* The node after `parent`, if it is a child of it. NO_ID stands for the parent of the roots. */
static inline const struct profile_stack *tree_next_child(const struct tree *tree, uint32_t parent)
{
    uint32_t next = parent + 1;
    bool is_child = next < tree->nodes.count && tree->nodes.items[next].key.parent == parent;
    return is_child ? &tree->nodes.items[next] : NULL;
}

/* Finds or adds a node. NO_ID when out of memory. */
uint32_t tree_node(struct tree *tree, struct stack_key key);

/* Hints, which change only the speed: a node is wanted soon, or this many will be added. */
void tree_expect(const struct tree *tree, struct stack_key key);
void tree_reserve(struct tree *tree, size_t nodes, size_t stacks);

/* Bytes of memory, roughly. */
size_t tree_size(const struct tree *tree);

void tree_free(struct tree *tree);

#endif
