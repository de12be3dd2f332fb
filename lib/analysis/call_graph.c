/* Folds a profile's stacks and arcs by function, in time linear in their number. */
#include "lib/analysis/call_graph.h"

#include "lib/base/cleanup.h"

/* The frames that a location shows, innermost first. */
static const struct profile_frame *shown_frames(const struct profile *profile, uint32_t location,
                                                uint32_t *count)
{
    *count = profile->show_inlined ? profile->locations.items[location].frame_count : 1;
    return profile_outer_frame(profile, location) + 1 - *count;
}

static bool has_time(const struct profile *profile, const struct profile_sample *sample)
{
    return sample->key.metric == profile->metric && (sample->ns || sample->count);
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
        const struct profile_frame *frames = shown_frames(profile, at.location, &count);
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
        node->self_ns += sample->ns;
        node->self_samples += sample->count;
        tree->total_ns += sample->ns;
        tree->samples += sample->count;
    }
    for (size_t id = tree->nodes.count; id-- > 0;) {
        struct call_node *node = &tree->nodes.items[id];
        node->total_ns += node->self_ns;
        if (node->key.parent != NO_ID)
            tree->nodes.items[node->key.parent].total_ns += node->total_ns;
    }
    return true;
}

void call_tree_free(struct call_tree *tree)
{
    table_free(&tree->nodes);
    ARRAY_FREE(&tree->node_of_stack);
}

/* The time of the stacks that pass through a stack. */
struct subtree {
    uint64_t ns;
    uint64_t samples;
    uint32_t first_child; /* this and the next are ids plus one, so that zero is none */
    uint32_t next_sibling;
};

/* A frame on the path from the root to the stack being visited. */
struct step {
    uint32_t function;
    uint32_t edge; /* by which it was reached, or NO_ID */
};

/* A walk of the tree of stacks. A function or an edge is given a subtree's time only where it is
 * not on the path already, which counts each sample once. */
struct walk {
    const struct profile *profile;
    struct call_graph *graph;
    bool with_edges;
    struct subtree *subtrees; /* by stack id, and one more that is the parent of the roots */
    uint64_t *self_ns;        /* by stack id, given with_edges */
    uint32_t *function_depths;
    ARRAY(uint32_t) edge_depths;
    ARRAY(struct step) path;
};

static void walk_free(struct walk *walk)
{
    free(walk->subtrees);
    free(walk->self_ns);
    free(walk->function_depths);
    ARRAY_FREE(&walk->edge_depths);
    ARRAY_FREE(&walk->path);
}

static uint32_t innermost_function(const struct profile *profile, uint32_t location)
{
    uint32_t count;
    return shown_frames(profile, location, &count)->function;
}

static void add_self_times(struct walk *walk)
{
    const struct profile *profile = walk->profile;
    ARRAY_EACH (sample, &profile->samples) {
        if (!has_time(profile, sample))
            continue;
        uint32_t stack = sample->key.stack, leaf = profile->stacks.items[stack].key.location;
        struct call_row *row = &walk->graph->rows.items[innermost_function(profile, leaf)];
        row->self_ns += sample->ns;
        row->self_samples += sample->count;
        walk->subtrees[stack].ns += sample->ns;
        walk->subtrees[stack].samples += sample->count;
        if (walk->self_ns)
            walk->self_ns[stack] += sample->ns;
    }
}

static void link_subtrees(struct walk *walk)
{
    uint32_t top = (uint32_t)walk->profile->stacks.count;
    for (uint32_t stack = top; stack-- > 0;) {
        struct subtree *child = &walk->subtrees[stack];
        if (!child->ns && !child->samples)
            continue;
        uint32_t parent_id = walk->profile->stacks.items[stack].key.parent;
        struct subtree *parent = &walk->subtrees[parent_id == NO_ID ? top : parent_id];
        parent->ns += child->ns;
        parent->samples += child->samples;
        child->next_sibling = parent->first_child;
        parent->first_child = stack + 1;
    }
    walk->graph->total_ns = walk->subtrees[top].ns;
    walk->graph->samples = walk->subtrees[top].samples;
}

static bool enter_edge(struct walk *walk, struct step *step, uint64_t ns)
{
    struct call_edge_key key = {walk->path.items[walk->path.count - 1].function, step->function};
    struct call_edge *edge = TABLE_INTERN(&walk->graph->edges, &key);
    if (!edge)
        return false;
    step->edge = TABLE_ID(&walk->graph->edges, edge);
    if (step->edge == walk->edge_depths.count && !ARRAY_PUSH(&walk->edge_depths, 0))
        return false;
    if (!walk->edge_depths.items[step->edge]++)
        edge->total_ns += ns;
    return true;
}

static bool enter_stack(struct walk *walk, uint32_t stack)
{
    const struct subtree *subtree = &walk->subtrees[stack];
    uint32_t location = walk->profile->stacks.items[stack].key.location, count;
    const struct profile_frame *frames = shown_frames(walk->profile, location, &count);
    struct step step = {.edge = NO_ID};
    while (count--) {
        step = (struct step){frames[count].function, NO_ID};
        if (!walk->function_depths[step.function]++) {
            struct call_row *row = &walk->graph->rows.items[step.function];
            row->total_ns += subtree->ns;
            row->total_samples += subtree->samples;
            row->used = true;
        }
        if (walk->with_edges && walk->path.count && !enter_edge(walk, &step, subtree->ns))
            return false;
        if (!ARRAY_PUSH(&walk->path, step))
            return false;
    }
    if (step.edge != NO_ID)
        walk->graph->edges.items[step.edge].self_ns += walk->self_ns[stack];
    return true;
}

static void leave_stack(struct walk *walk, uint32_t stack)
{
    uint32_t count;
    shown_frames(walk->profile, walk->profile->stacks.items[stack].key.location, &count);
    while (count--) {
        struct step step = walk->path.items[--walk->path.count];
        walk->function_depths[step.function]--;
        if (step.edge != NO_ID)
            walk->edge_depths.items[step.edge]--;
    }
}

static bool add_total_times(struct walk *walk)
{
    uint32_t current = NO_ID, next = walk->subtrees[walk->profile->stacks.count].first_child;
    while (next || current != NO_ID) {
        if (next) {
            current = next - 1;
            if (!enter_stack(walk, current))
                return false;
            next = walk->subtrees[current].first_child;
        } else {
            leave_stack(walk, current);
            next = walk->subtrees[current].next_sibling;
            current = walk->profile->stacks.items[current].key.parent;
        }
    }
    return true;
}

static bool add_calls(struct call_graph *graph, const struct profile *profile, bool with_edges)
{
    ARRAY_EACH (arc, &profile->arcs) {
        if (!arc->count)
            continue;
        struct call_edge_key key = {innermost_function(profile, arc->key.caller),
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
        .with_edges = with_edges,
        .subtrees = calloc(stacks + 1, sizeof *walk.subtrees),
        .self_ns = with_edges ? calloc(stacks + 1, sizeof *walk.self_ns) : NULL,
        .function_depths = calloc(functions + 1, sizeof *walk.function_depths),
    };
    if (!walk.subtrees || (with_edges && !walk.self_ns) || !walk.function_depths ||
        !ARRAY_RESERVE(&graph->rows, functions + 1))
        return false;
    ARRAY_EACH (function, &profile->functions)
        graph->rows.items[graph->rows.count++] = (struct call_row){.counted = function->counted};

    add_self_times(&walk);
    link_subtrees(&walk);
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
