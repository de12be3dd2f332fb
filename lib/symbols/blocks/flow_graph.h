/* One function's basic blocks, as its machine code has them, and how often each ran. */
#ifndef LIB_SYMBOLS_BLOCKS_FLOW_GRAPH_H
#define LIB_SYMBOLS_BLOCKS_FLOW_GRAPH_H

#include "lib/base/table.h"
#include "lib/symbols/elf/hooks.h"

enum flow_side { FLOW_IN, FLOW_OUT, FLOW_SIDES };

struct flow_term {
    uint32_t block; /* one with a site */
    int32_t times;
};

/* A count, as a sum of multiples of the counts of sites. */
struct flow_sum {
    uint32_t first_term;
    uint32_t term_count;
    bool known;
};

struct flow_edge {
    uint32_t block[FLOW_SIDES]; /* the one that it goes into, and the one that it comes out of */
    uint32_t next[FLOW_SIDES];  /* the next edge on the same side of that block, or NO_ID */
    struct flow_sum count;
};

struct flow_block {
    uint64_t start;
    uint64_t end;
    uint64_t site;           /* the last byte of its call to the hook, or 0 */
    struct instruction last; /* FLOW_PADDING only if it is nothing else */
    uint32_t first_edge[FLOW_SIDES];
    bool open[FLOW_SIDES]; /* control also passes that side in ways that are not edges */
    struct flow_sum count;
};

/* A function's hot part, a clone, or a cold part, which only jumps lead to. */
struct flow_piece {
    struct code code;
    bool is_entry;
};

struct targets {
    ARRAY(uint64_t) addresses; /* sorted */
};

/* The functions whose calls matter to the flow. */
struct callees {
    struct hook hook;
    struct targets dead_ends; /* they never return; the caller frees the array */
};

/* Fills a zeroed structure. False when out of memory. */
bool callees_find(struct callees *callees, Elf *elf, const struct symbol_table *table);

struct flow_graph {
    ARRAY(struct flow_block) blocks; /* by address; a last one stands for all jump tables */
    ARRAY(struct flow_edge) edges;
    ARRAY(struct flow_term) terms;
    bool failed; /* out of memory */
};

#define AUTO_FLOW_GRAPH __attribute__((cleanup(flow_graph_free)))

#define FLOW_EACH_EDGE(id, graph, of, side)                                                        \
    for (uint32_t id = (graph)->blocks.items[of].first_edge[side]; (id) != NO_ID;                  \
         (id) = (graph)->edges.items[id].next[side])

/* Fills a zeroed graph from pieces in order of address. False if none of them calls the hook, or
 * one cannot be decoded. */
bool flow_graph_build(struct flow_graph *graph, const struct flow_piece *pieces, size_t count,
                      const struct callees *callees);
void flow_graph_free(struct flow_graph *graph);

/* The block that holds an address, or NO_ID. */
uint32_t flow_graph_find(const struct flow_graph *graph, uint64_t address);

/* Compilers leave the hook out of some blocks. This works out their counts from the rest, as far
 * as it can, since as much flows out of a block as into it. */
void flow_graph_solve(struct flow_graph *graph);

#endif
