/* Finds and adds a tree's nodes. */
#include "daemon/encoding/tree.h"

static uint32_t hash_of(const struct tree *tree, struct stack_key key)
{
    uint64_t mixed = ((uint64_t)key.parent << 32 | key.location) * tree->seed;
    return (uint32_t)((mixed ^ mixed >> 32) * tree->seed >> 32);
}

static bool make_room(struct tree *tree, size_t indexed)
{
    if (!tree->seed)
        tree->seed = hash_bytes("", 0) | 1;
    return indexed < tree->index.size / 2 || hash_index_reserve(&tree->index, indexed);
}

static uint32_t append(struct tree *tree, struct stack_key key)
{
    return ARRAY_PUSH(&tree->nodes, (struct profile_stack){key}) ? (uint32_t)tree->nodes.count - 1
                                                                 : NO_ID;
}

uint32_t tree_node(struct tree *tree, struct stack_key key)
{
    if (key.parent + 1 == tree->nodes.count)
        return append(tree, key);
    const struct profile_stack *next = tree_next_child(tree, key.parent);
    if (next && next->key.location == key.location)
        return key.parent + 1;
    if (!make_room(tree, tree->indexed))
        return NO_ID;

    uint32_t hash = hash_of(tree, key);
    struct hash_slot *slot;
    for (size_t position = hash;
         (slot = hash_index_probe(&tree->index, hash, &position))->id_plus_one;)
        if (!memcmp(&tree->nodes.items[slot->id_plus_one - 1].key, &key, sizeof key))
            return slot->id_plus_one - 1;
    uint32_t node = append(tree, key);
    if (node != NO_ID) {
        *slot = (struct hash_slot){hash, node + 1};
        tree->indexed++;
    }
    return node;
}

void tree_expect(const struct tree *tree, struct stack_key key)
{
    if (tree->index.size)
        __builtin_prefetch(&tree->index.slots[hash_of(tree, key) & (tree->index.size - 1)]);
}

void tree_reserve(struct tree *tree, size_t nodes, size_t stacks)
{
    if (tree->nodes.count < nodes)
        (void)ARRAY_RESERVE(&tree->nodes, nodes - tree->nodes.count);
    while (tree->index.size / 2 <= stacks && make_room(tree, tree->index.size / 2))
        continue;
}

size_t tree_size(const struct tree *tree)
{
    return tree->nodes.count * sizeof *tree->nodes.items +
           tree->index.size * sizeof *tree->index.slots;
}

void tree_free(struct tree *tree)
{
    ARRAY_FREE(&tree->nodes);
    free(tree->index.slots);
    *tree = (struct tree){0};
}
