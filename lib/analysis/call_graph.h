/* A profile by function: its tree of stacks, and its graph of callers and callees.
 * Both follow the profile's `metric` and `show_inlined`. Amounts are in that metric's raw unit. */
#ifndef LIB_ANALYSIS_CALL_GRAPH_H
#define LIB_ANALYSIS_CALL_GRAPH_H

#include "lib/profile/profile.h"

/* One distinct path of functions that has time. A parent's id is below its children's. */
struct call_node {
    struct call_node_key {
        uint32_t parent; /* NO_ID for a root */
        uint32_t function;
    } key;
    uint64_t self;
    uint64_t total;
    uint64_t self_samples;
};

struct call_tree {
    TABLE(struct call_node) nodes;
    ARRAY(uint32_t) node_of_stack; /* by the profile's stack id; NO_ID for one with no time */
    uint64_t total;
    uint64_t samples;
};

struct call_row {
    uint64_t self;
    uint64_t total; /* a sample counts once, however often the function is on its stack */
    uint64_t self_samples;
    uint64_t calls; /* without direct recursion */
    uint64_t recursive_calls;
    bool counted; /* else the calls are unknown */
    bool used;    /* it has time, or is at either end of an arc */
};

/* Time is that of the samples whose stack has this call, each counted once. */
struct call_edge {
    struct call_edge_key {
        uint32_t caller;
        uint32_t callee;
    } key;
    uint64_t self; /* the part in which the callee is the leaf */
    uint64_t total;
    uint64_t calls;
    bool counted;
};

struct call_graph {
    ARRAY(struct call_row) rows; /* by the profile's function id */
    TABLE(struct call_edge) edges;
    uint64_t total;
    uint64_t samples;
};

#define AUTO_CALL_TREE __attribute__((cleanup(call_tree_free)))
#define AUTO_CALL_GRAPH __attribute__((cleanup(call_graph_free)))

/* Each fills a zeroed structure, and is false when out of memory. Free it either way. */
bool call_tree_build(struct call_tree *tree, const struct profile *profile);
bool call_graph_build(struct call_graph *graph, const struct profile *profile);
bool call_graph_build_rows(struct call_graph *graph, const struct profile *profile); /* no edges */
void call_tree_free(struct call_tree *tree);
void call_graph_free(struct call_graph *graph);

#endif
