/* A treap of stretches that do not overlap, by their start. Runs in the sender. */
#include "agent/jit/code_index.h"

/* Nodes are numbered from 1, and 0 is none. The free ones are linked by `left`. */
struct node {
    struct named_code code;
    uint32_t left;
    uint32_t right;
};

static struct node *node_at(const struct code_index *index, uint32_t number)
{
    return (struct node *)(void *)index->nodes.bytes + number - 1;
}

static uint32_t priority_of(uint32_t number)
{
    number = (number ^ number >> 16) * 0x7feb352d;
    number = (number ^ number >> 15) * 0x846ca68b;
    return number ^ number >> 16;
}

struct neighbours {
    struct node *below; /* the last that starts before an address, or NULL */
    struct node *above; /* the first of the rest, or NULL */
};

static struct neighbours neighbours_of(const struct code_index *index, uint64_t address)
{
    struct neighbours found = {NULL, NULL};
    for (uint32_t number = index->root; number;) {
        struct node *node = node_at(index, number);
        bool is_below = node->code.start < address;
        *(is_below ? &found.below : &found.above) = node;
        number = is_below ? node->right : node->left;
    }
    return found;
}

static void remove_node(struct code_index *index, struct node *node)
{
    uint32_t *link = &index->root;
    for (struct node *at; (at = node_at(index, *link)) != node;)
        link = node->code.start < at->code.start ? &at->left : &at->right;

    uint32_t number = *link, left = node->left, right = node->right;
    while (left && right) {
        if (priority_of(left) > priority_of(right)) {
            *link = left;
            link = &node_at(index, left)->right;
            left = *link;
        } else {
            *link = right;
            link = &node_at(index, right)->left;
            right = *link;
        }
    }
    *link = left ? left : right;
    node->left = index->first_free;
    index->first_free = number;
}

/* Only while no node is free. One that was found since the last turn is spared for another. */
static void forget_oldest(struct code_index *index)
{
    for (size_t count = index->nodes.size / sizeof(struct node); count && !index->first_free;) {
        index->oldest = (uint32_t)(index->oldest % count + 1);
        struct node *node = node_at(index, index->oldest);
        if (!node->code.was_found)
            remove_node(index, node);
        node->code.was_found = false;
    }
    index->has_forgotten = true;
}

static uint32_t take_free_node(struct code_index *index)
{
    if (!index->first_free) {
        size_t count = index->nodes.size / sizeof(struct node);
        if (count < MOST_INDEXED_CODE && vector_extend(&index->nodes, sizeof(struct node)))
            return (uint32_t)count + 1;
        forget_oldest(index);
    }
    uint32_t number = index->first_free;
    if (number)
        index->first_free = node_at(index, number)->left;
    return number;
}

static void insert(struct code_index *index, const struct named_code *code)
{
    uint32_t number = take_free_node(index), *link = &index->root;
    if (!number)
        return;
    while (*link && priority_of(*link) > priority_of(number)) {
        struct node *at = node_at(index, *link);
        link = code->start < at->code.start ? &at->left : &at->right;
    }

    struct node *node = node_at(index, number);
    uint32_t *left = &node->left, *right = &node->right;
    node->code = *code;
    for (uint32_t rest = *link; rest;) {
        struct node *at = node_at(index, rest);
        if (at->code.start < code->start) {
            *left = rest;
            left = &at->right;
            rest = at->right;
        } else {
            *right = rest;
            right = &at->left;
            rest = at->left;
        }
    }
    *left = *right = 0;
    *link = number;
}

void code_index_add(struct code_index *index, const struct named_code *code)
{
    struct neighbours near = neighbours_of(index, code->start);
    struct named_code rest = {0}; /* of one that lies on both sides */
    if (near.below && near.below->code.end > code->start) {
        rest = near.below->code;
        rest.start = code->end;
        near.below->code.end = code->start;
    }
    for (; near.above && near.above->code.end <= code->end;
         near = neighbours_of(index, code->start))
        remove_node(index, near.above);
    if (near.above)
        near.above->code.start = GREATER(near.above->code.start, code->end);
    if (rest.end > rest.start)
        insert(index, &rest);
    insert(index, code);
}

const struct named_code *code_index_find(struct code_index *index, uint64_t address)
{
    struct node *node = neighbours_of(index, address + 1).below;
    if (!node || address >= node->code.end)
        return NULL;
    node->code.was_found = true;
    return &node->code;
}

void code_index_free(struct code_index *index)
{
    vector_free(&index->nodes);
    bytes_zero(index, sizeof *index);
}
