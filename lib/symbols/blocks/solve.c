/* Works out the counts of blocks that do not call the hook. They are kept as sums over sites, not
 * as numbers, so that they stay right for one thread or one stretch of time. */
#include "lib/symbols/blocks/flow_graph.h"

enum { MAX_TERMS_OF_SUM = 1024, MAX_TERMS = 4 << 20, MAX_TIMES = 64, MAX_ROUNDS = 200 };

/* The best comes first. What ran before a block is surer than what runs after it, which may not
 * have happened yet, and a difference is of use only if it cancels out. */
enum rule { RULE_FORWARDS, RULE_BACKWARDS, RULE_SUBTRACT };

/* The sum that is being built lies at the end of the graph's terms. */
static void add_sum(struct flow_graph *graph, struct flow_sum *sum, struct flow_sum more, int sign)
{
    for (uint32_t i = 0; i < more.term_count && sum->known; i++) {
        struct flow_term term = graph->terms.items[more.first_term + i];
        term.times *= sign;
        struct flow_term *same = &graph->terms.items[sum->first_term];
        struct flow_term *end = same + sum->term_count;
        while (same < end && same->block != term.block)
            same++;
        if (same == end) {
            graph->failed |= !ARRAY_PUSH(&graph->terms, term);
            sum->known = !graph->failed && ++sum->term_count < MAX_TERMS_OF_SUM;
        } else if ((same->times += term.times) == 0) {
            *same = graph->terms.items[--graph->terms.count];
            sum->term_count--;
        } else {
            sum->known = abs(same->times) <= MAX_TIMES;
        }
    }
}

/* `base` plus or minus the known edges on one side of a block. */
static struct flow_sum sum_of_side(struct flow_graph *graph, struct flow_sum base, uint32_t block,
                                   enum flow_side side, int sign)
{
    struct flow_sum sum = {(uint32_t)graph->terms.count, 0, graph->terms.count < MAX_TERMS};
    add_sum(graph, &sum, base, 1);
    FLOW_EACH_EDGE(id, graph, block, side)
    if (graph->edges.items[id].count.known)
        add_sum(graph, &sum, graph->edges.items[id].count, sign);
    if (sum.known)
        return sum;
    graph->terms.count = sum.first_term;
    return (struct flow_sum){0};
}

/* Of a block and the edges on one side of it, all but one give the last. */
static bool deduce(struct flow_graph *graph, uint32_t id, enum flow_side side, enum rule rule)
{
    struct flow_block *block = &graph->blocks.items[id];
    if (block->open[side] || block->first_edge[side] == NO_ID)
        return false;
    bool known = block->count.known, others = false;
    struct flow_sum *missing = known ? NULL : &block->count;
    FLOW_EACH_EDGE(edge, graph, id, side)
    {
        struct flow_sum *count = &graph->edges.items[edge].count;
        if (missing && !count->known)
            return false;
        others |= count->known;
        missing = count->known ? missing : count;
    }
    enum rule needed = known && others               ? RULE_SUBTRACT
                       : known == (side == FLOW_OUT) ? RULE_FORWARDS
                                                     : RULE_BACKWARDS;
    if (!missing || needed > rule)
        return false;
    *missing = sum_of_side(graph, block->count, id, side, known ? -1 : 1);
    return missing->known;
}

static bool deduce_all(struct flow_graph *graph, enum rule rule)
{
    bool progress = false;
    for (uint32_t i = 0, count = (uint32_t)graph->blocks.count; i < count; i++) {
        uint32_t id = rule == RULE_BACKWARDS ? count - 1 - i : i;
        enum flow_side first = rule == RULE_BACKWARDS ? FLOW_OUT : FLOW_IN;
        progress |= deduce(graph, id, first, rule);
        progress |= deduce(graph, id, first == FLOW_IN ? FLOW_OUT : FLOW_IN, rule);
    }
    return progress;
}

void flow_graph_solve(struct flow_graph *graph)
{
    for (uint32_t id = 0; id < graph->blocks.count; id++) {
        if (!graph->blocks.items[id].site)
            continue;
        graph->failed |= !ARRAY_PUSH(&graph->terms, (struct flow_term){id, 1});
        if (graph->failed)
            return;
        graph->blocks.items[id].count =
            (struct flow_sum){(uint32_t)graph->terms.count - 1, 1, true};
    }
    for (int round = 0; round < MAX_ROUNDS; round++)
        if (!deduce_all(graph, RULE_FORWARDS) && !deduce_all(graph, RULE_BACKWARDS) &&
            !deduce_all(graph, RULE_SUBTRACT))
            return;
}
