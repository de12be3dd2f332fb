/* Folds a profile's stacks and arcs by function, in time linear in their number. */
#include "lib/analysis/call_graph.h"

#include "lib/base/cleanup.h"

enum { PLACES_AHEAD = 32 };

static bool has_time(const struct profile *profile, const struct profile_sample *sample)
{
    return sample->key.metric == profile->metric && (sample->amount || sample->count);
}

/* Leaves NO_ID for the stacks that no time passes through, and 0 for the others. */
static bool mark_timed_stacks(struct call_tree *tree, const struct profile *profile)
{
    size_t count = profile->stacks.count;
    if (!ARRAY_RESERVE(&tree->node_of_stack, count + 1))
        return false;
    tree->node_of_stack.count = count;
    uint32_t *marks = memset(tree->node_of_stack.items, 0xff, count * sizeof *marks);
    ARRAY_EACH (sample, &profile->samples)
        if (has_time(profile, sample))
            marks[sample->key.stack] = 0;
    for (size_t stack = count; stack-- > 0;) {
        uint32_t parent = profile->stacks.items[stack].key.parent;
        if (marks[stack] != NO_ID && parent != NO_ID)
            marks[parent] = 0;
    }
    return true;
}

static bool add_nodes(struct call_tree *tree, const struct profile *profile)
{
    uint32_t *node_of_stack = tree->node_of_stack.items;
    for (size_t stack = 0; stack < profile->stacks.count; stack++) {
        if (node_of_stack[stack] == NO_ID)
            continue;
        struct stack_key at = profile->stacks.items[stack].key;
        uint32_t node = at.parent == NO_ID ? NO_ID : node_of_stack[at.parent], count;
        const struct profile_frame *frames = profile_shown_frames(profile, at.location, &count);
        while (count--) {
            struct call_node_key key = {node, frames[count].function};
            const struct call_node *child = TABLE_INTERN(&tree->nodes, &key);
            if (!child)
                return false;
            node = TABLE_ID(&tree->nodes, child);
        }
        node_of_stack[stack] = node;
    }
    return true;
}

bool call_tree_build(struct call_tree *tree, const struct profile *profile)
{
    if (!mark_timed_stacks(tree, profile) || !add_nodes(tree, profile))
        return false;
    ARRAY_EACH (sample, &profile->samples) {
        if (!has_time(profile, sample))
            continue;
        struct call_node *node = &tree->nodes.items[tree->node_of_stack.items[sample->key.stack]];
        node->self += sample->amount;
        node->self_samples += sample->count;
        tree->total += sample->amount;
        tree->samples += sample->count;
    }
    for (size_t id = tree->nodes.count; id-- > 0;) {
        struct call_node *node = &tree->nodes.items[id];
        node->total += node->self;
        if (node->key.parent != NO_ID)
            tree->nodes.items[node->key.parent].total += node->total;
    }
    return true;
}

void call_tree_free(struct call_tree *tree)
{
    table_free(&tree->nodes);
    ARRAY_FREE(&tree->node_of_stack);
}

/* The stacks that pass through a stack, and have time. */
struct subtree {
    uint64_t amount;
    uint32_t size;
    uint32_t next_place; /* in `order`, for its next child */
};

/* A walk of the stacks in depth-first order, in which each subtree is one stretch. A function or an
 * edge is given the time of a subtree unless it is inside one that it has had already, which counts
 * each sample once. So each needs only to know where its latest subtree ends. */
struct walk {
    const struct profile *profile;
    struct call_graph *graph;
    struct subtree *subtrees; /* by stack id, and one more that is the parent of the roots */
    uint32_t *order;
    uint32_t *function_ends;
    ARRAY(uint32_t) edge_ends;
    uint64_t *self; /* by stack id; NULL when no edges are wanted */
};

static void walk_free(struct walk *walk)
{
    free(walk->subtrees);
    free(walk->order);
    free(walk->function_ends);
    ARRAY_FREE(&walk->edge_ends);
    free(walk->self);
}

static uint32_t leaf_function(const struct profile *profile, uint32_t stack)
{
    return profile_inner_frame(profile, profile->stacks.items[stack].key.location)->function;
}

static void add_self_times(struct walk *walk)
{
    struct call_graph *graph = walk->graph;
    ARRAY_EACH (sample, &walk->profile->samples) {
        if (!has_time(walk->profile, sample))
            continue;
        uint32_t stack = sample->key.stack;
        struct call_row *row = &graph->rows.items[leaf_function(walk->profile, stack)];
        row->self += sample->amount;
        row->self_samples += sample->count;
        graph->total += sample->amount;
        graph->samples += sample->count;
        walk->subtrees[stack].amount += sample->amount;
        walk->subtrees[stack].size = 1;
        if (walk->self)
            walk->self[stack] += sample->amount;
    }
}

static struct subtree *parent_subtree(const struct walk *walk, size_t stack)
{
    uint32_t parent = walk->profile->stacks.items[stack].key.parent;
    return &walk->subtrees[parent == NO_ID ? walk->profile->stacks.count : parent];
}

/* Returns how many stacks it put in order. */
static uint32_t order_stacks(struct walk *walk)
{
    size_t count = walk->profile->stacks.count;
    for (size_t stack = count; stack-- > 0;) {
        const struct subtree *child = &walk->subtrees[stack];
        struct subtree *parent = parent_subtree(walk, stack);
        parent->amount += child->amount;
        parent->size += child->size + (child->size && !parent->size);
    }
    for (uint32_t stack = 0; stack < count; stack++) {
        struct subtree *child = &walk->subtrees[stack], *parent = parent_subtree(walk, stack);
        if (!child->size)
            continue;
        walk->order[parent->next_place] = stack;
        child->next_place = parent->next_place + 1;
        parent->next_place += child->size;
    }
    return walk->subtrees[count].next_place;
}

/* The subtree's time if `latest_end` does not cover its place, and else 0. */
static uint64_t time_not_yet_given(uint32_t *latest_end, uint32_t place,
                                   const struct subtree *subtree)
{
    /* Without a branch, which could not be predicted. */
    uint32_t end = place + subtree->size;
    uint64_t amount = subtree->amount * (place >= *latest_end);
    *latest_end = end > *latest_end ? end : *latest_end;
    return amount;
}

static bool add_edge_times(struct walk *walk, uint32_t place)
{
    uint32_t stack = walk->order[place], count;
    struct stack_key at = walk->profile->stacks.items[stack].key;
    const struct profile_frame *frames = profile_shown_frames(walk->profile, at.location, &count);
    uint32_t caller = at.parent == NO_ID ? NO_ID : leaf_function(walk->profile, at.parent);
    for (; count--; caller = frames[count].function) {
        if (caller == NO_ID)
            continue;
        struct call_edge_key key = {caller, frames[count].function};
        struct call_edge *edge = TABLE_INTERN(&walk->graph->edges, &key);
        uint32_t id = TABLE_ID(&walk->graph->edges, edge);
        if (!edge || (id == walk->edge_ends.count && !ARRAY_PUSH(&walk->edge_ends, 0)))
            return false;
        edge->total +=
            time_not_yet_given(&walk->edge_ends.items[id], place, &walk->subtrees[stack]);
        edge->self += count ? 0 : walk->self[stack];
    }
    return true;
}

static bool add_total_times(struct walk *walk)
{
    for (uint32_t place = 0, places = order_stacks(walk); place < places; place++) {
        /* This order jumps about in memory. */
        uint32_t soon = walk->order[place + PLACES_AHEAD];
        __builtin_prefetch(&walk->profile->stacks.items[soon]);
        __builtin_prefetch(&walk->subtrees[soon]);
        uint32_t stack = walk->order[place], count;
        const struct profile_frame *frames = profile_shown_frames(
            walk->profile, walk->profile->stacks.items[stack].key.location, &count);
        while (count--) {
            uint32_t function = frames[count].function;
            struct call_row *row = &walk->graph->rows.items[function];
            row->total +=
                time_not_yet_given(&walk->function_ends[function], place, &walk->subtrees[stack]);
            row->used = true;
        }
        if (walk->self && !add_edge_times(walk, place))
            return false;
    }
    return true;
}

static bool add_calls(struct call_graph *graph, const struct profile *profile, bool with_edges)
{
    ARRAY_EACH (arc, &profile->arcs) {
        if (!arc->count)
            continue;
        struct call_edge_key key = {profile_inner_frame(profile, arc->key.caller)->function,
                                    profile_outer_frame(profile, arc->key.callee)->function};
        struct call_row *callee = &graph->rows.items[key.callee];
        /* Whether a call is recursive does not depend on how inlined frames are shown. */
        if (profile_outer_frame(profile, arc->key.caller)->function == key.callee)
            callee->recursive_calls += arc->count;
        else
            callee->calls += arc->count;
        callee->counted = callee->used = graph->rows.items[key.caller].used = true;
        if (!with_edges)
            continue;
        struct call_edge *edge = TABLE_INTERN(&graph->edges, &key);
        if (!edge)
            return false;
        edge->calls += arc->count;
    }
    ARRAY_EACH (edge, &graph->edges)
        edge->counted = graph->rows.items[edge->key.callee].counted;
    return true;
}

static bool build(struct call_graph *graph, const struct profile *profile, bool with_edges)
{
    size_t functions = profile->functions.count, stacks = profile->stacks.count;
    CLEANUP(walk_free)
    struct walk walk = {
        .profile = profile,
        .graph = graph,
        .subtrees = calloc(stacks + 1, sizeof *walk.subtrees),
        .self = with_edges ? calloc(stacks + 1, sizeof *walk.self) : NULL,
        .order = calloc(stacks + PLACES_AHEAD, sizeof *walk.order),
        .function_ends = calloc(functions + 1, sizeof *walk.function_ends),
    };
    if (!walk.subtrees || (with_edges && !walk.self) || !walk.order || !walk.function_ends ||
        !ARRAY_RESERVE(&graph->rows, functions + 1))
        return false;
    ARRAY_EACH (function, &profile->functions)
        graph->rows.items[graph->rows.count++] = (struct call_row){.counted = function->counted};

    add_self_times(&walk);
    return add_total_times(&walk) && add_calls(graph, profile, with_edges);
}

bool call_graph_build(struct call_graph *graph, const struct profile *profile)
{
    return build(graph, profile, true);
}

bool call_graph_build_rows(struct call_graph *graph, const struct profile *profile)
{
    return build(graph, profile, false);
}

void call_graph_free(struct call_graph *graph)
{
    ARRAY_FREE(&graph->rows);
    table_free(&graph->edges);
}
