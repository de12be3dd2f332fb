/* Cuts a function's code into basic blocks, and joins them. */
#include "lib/symbols/blocks/flow_graph.h"

#include "lib/symbols/tables/sorted.h"

static bool calls_hook(const struct hook *hook, const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL && hook_is_target(hook, instruction);
}

static bool ends_block(enum flow flow)
{
    return flow == FLOW_JUMP || flow == FLOW_BRANCH || flow == FLOW_STOP;
}

static bool find_targets(struct flow_graph *graph, struct targets *targets, const struct code *code,
                         const struct hook *hook, bool *hooked)
{
    struct instruction instruction;
    for (size_t offset = 0; offset < code->size; offset += instruction.size) {
        if (!instruction_decode(&instruction, code, offset))
            return false;
        *hooked |= calls_hook(hook, &instruction);
        if (ends_block(instruction.flow) && instruction.target)
            graph->failed |= !ARRAY_PUSH(&targets->addresses, instruction.target);
    }
    return true;
}

static bool is_target(const struct targets *targets, uint64_t address)
{
    size_t rank = COUNT_UP_TO(&targets->addresses, address);
    return rank && targets->addresses.items[rank - 1] == address;
}

static struct flow_block *add_block(struct flow_graph *graph, uint64_t start)
{
    struct flow_block block = {
        .start = start, .end = start, .last.flow = FLOW_PADDING, .first_edge = {NO_ID, NO_ID}};
    graph->failed |= !ARRAY_PUSH(&graph->blocks, block);
    return graph->failed ? NULL : &graph->blocks.items[graph->blocks.count - 1];
}

/* A second call to the hook shows a place that a jump table leads to. */
static void add_blocks(struct flow_graph *graph, const struct targets *targets,
                       const struct flow_piece *piece, const struct callees *callees)
{
    struct flow_block *block = NULL;
    struct instruction at;
    for (size_t offset = 0; instruction_decode(&at, &piece->code, offset); offset += at.size) {
        uint64_t address = piece->code.address + offset;
        bool site = calls_hook(&callees->hook, &at);
        if (at.flow == FLOW_CALL && is_target(&callees->dead_ends, at.target))
            at = (struct instruction){.flow = FLOW_STOP, .size = at.size};
        if (!block || ends_block(block->last.flow) || is_target(targets, address) ||
            (site && block->site))
            block = add_block(graph, address);
        if (!block)
            return;
        block->open[FLOW_IN] |= !offset && piece->is_entry;
        block->end = address + at.size;
        block->site = site ? block->end - 1 : block->site;
        if (at.flow != FLOW_PADDING)
            block->last = at;
    }
}

uint32_t flow_graph_find(const struct flow_graph *graph, uint64_t address)
{
    size_t rank = COUNT_UP_TO(&graph->blocks, address);
    return rank && address < graph->blocks.items[rank - 1].end ? (uint32_t)rank - 1 : NO_ID;
}

static void add_edge(struct flow_graph *graph, uint32_t from, uint32_t to)
{
    struct flow_block *blocks = graph->blocks.items;
    if (to == NO_ID) {
        blocks[from].open[FLOW_OUT] = true;
        return;
    }
    struct flow_edge edge = {
        .block = {[FLOW_IN] = to, [FLOW_OUT] = from},
        .next = {blocks[to].first_edge[FLOW_IN], blocks[from].first_edge[FLOW_OUT]},
    };
    graph->failed |= !ARRAY_PUSH(&graph->edges, edge);
    if (!graph->failed)
        blocks[to].first_edge[FLOW_IN] = blocks[from].first_edge[FLOW_OUT] =
            (uint32_t)graph->edges.count - 1;
}

static bool is_unreached(const struct flow_block *block)
{
    return block->first_edge[FLOW_IN] == NO_ID && !block->open[FLOW_IN];
}

static void join_blocks(struct flow_graph *graph, uint32_t tables)
{
    for (uint32_t id = 0; id < tables; id++) {
        const struct instruction *last = &graph->blocks.items[id].last;
        if (last->flow == FLOW_JUMP && !last->target && !last->slot)
            add_edge(graph, id, tables);
        else if (ends_block(last->flow))
            add_edge(graph, id, last->target ? flow_graph_find(graph, last->target) : NO_ID);
    }
    for (uint32_t id = 0; id < tables; id++) {
        const struct flow_block *block = &graph->blocks.items[id];
        enum flow flow = block->last.flow;
        bool falls = flow != FLOW_JUMP && flow != FLOW_STOP &&
                     !(flow == FLOW_PADDING && is_unreached(block));
        bool into_next = block[1].start == block->end && !block[1].open[FLOW_IN];
        if (falls)
            add_edge(graph, id, into_next ? id + 1 : NO_ID);
    }
}

/* What nothing jumps to is a case of a switch, or else catches an exception. */
static void join_tables(struct flow_graph *graph, uint32_t tables)
{
    struct flow_block *blocks = graph->blocks.items;
    for (uint32_t id = 0; id < tables; id++) {
        if (!is_unreached(&blocks[id]) || blocks[id].last.flow == FLOW_PADDING)
            continue;
        if (is_unreached(&blocks[tables]))
            blocks[id].open[FLOW_IN] = true;
        else
            add_edge(graph, tables, id);
    }
}

bool flow_graph_build(struct flow_graph *graph, const struct flow_piece *pieces, size_t count,
                      const struct callees *callees)
{
    AUTO_ARRAY struct targets targets = {0};
    bool hooked = false;
    for (size_t i = 0; i < count; i++)
        if (!find_targets(graph, &targets, &pieces[i].code, &callees->hook, &hooked))
            return false;
    if (!hooked)
        return false;
    ARRAY_SORT(&targets.addresses, compare_addresses);
    for (size_t i = 0; i < count; i++)
        add_blocks(graph, &targets, &pieces[i], callees);
    uint32_t tables = (uint32_t)graph->blocks.count;
    if (!add_block(graph, UINT64_MAX))
        return false;
    join_blocks(graph, tables);
    join_tables(graph, tables);
    return !graph->failed;
}

void flow_graph_free(struct flow_graph *graph)
{
    ARRAY_FREE(&graph->blocks);
    ARRAY_FREE(&graph->edges);
    ARRAY_FREE(&graph->terms);
}
