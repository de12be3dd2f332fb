/* Adds up time, calls and executions by source line. */
#include "lib/analysis/line_costs.h"

#include "lib/analysis/call_graph.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/names/names.h"

struct stack_node {
    uint64_t self;
    uint64_t total;
    uint32_t first_child; /* ids plus 1, so that 0 is none */
    uint32_t sibling;
};

struct builder {
    struct line_costs *costs;
    const struct profile *profile;
    bool *wanted;            /* by function */
    uint32_t *line_of_frame; /* or NO_ID */
    struct stack_node *nodes;
    uint32_t *depths; /* by line: how often it is on the stack that is being walked */
    bool failed;
};

static void builder_free(struct builder *b)
{
    free(b->wanted);
    free(b->line_of_frame);
    free(b->nodes);
    free(b->depths);
}

/* NULL for a place that is unknown or unwanted. */
static struct line_cost *line_at(struct builder *b, struct profile_frame frame)
{
    if (!frame.file || !frame.line || !b->wanted[frame.function])
        return NULL;
    size_t known = b->costs->lines.count;
    struct line_cost *line =
        TABLE_INTERN(&b->costs->lines, &((struct line_key){frame.file, frame.line}));
    b->failed |= !line;
    if (line && b->costs->lines.count > known)
        line->function = NO_ID;
    return line;
}

static const struct profile_location *location_of(const struct builder *b, uint32_t stack)
{
    return &b->profile->locations.items[b->profile->stacks.items[stack].key.location];
}

static struct module_cost *module_of(struct builder *b, const struct profile_location *at)
{
    if (at->key.module >= b->profile->modules.count)
        return NULL;
    const struct profile_module *from = &b->profile->modules.items[at->key.module];
    struct module_cost *module = TABLE_INTERN(&b->costs->modules, &from->path);
    b->failed |= !module;
    if (module)
        module->executable |= from->executable;
    return module;
}

static void add_self_time(struct builder *b, uint32_t stack, uint64_t amount)
{
    const struct profile_location *at = location_of(b, stack);
    uint32_t line = NO_ID;
    bool wanted = false;
    for (uint32_t i = at->first_frame; i < at->first_frame + at->frame_count && line == NO_ID;
         i++) {
        wanted |= b->wanted[b->profile->frames.items[i].function];
        line = b->line_of_frame[i];
    }
    struct module_cost *module = wanted ? module_of(b, at) : NULL;
    b->costs->self += wanted ? amount : 0;
    if (line != NO_ID)
        b->costs->lines.items[line].self += amount;
    else if (module)
        module->unplaced += amount;
}

static void enter(struct builder *b, uint32_t stack, int step)
{
    const struct profile_location *at = location_of(b, stack);
    for (uint32_t i = 0; i < at->frame_count; i++) {
        uint32_t line = b->line_of_frame[at->first_frame + i];
        if (line == NO_ID)
            continue;
        if (step > 0 && !b->depths[line])
            b->costs->lines.items[line].total += b->nodes[stack].total;
        b->depths[line] += (uint32_t)step;
    }
}

static void walk(struct builder *b, uint32_t root)
{
    for (uint32_t stack = root;;) {
        enter(b, stack, 1);
        uint32_t next = b->nodes[stack].first_child;
        while (!next) {
            enter(b, stack, -1);
            if (stack == root)
                return;
            next = b->nodes[stack].sibling;
            stack = b->profile->stacks.items[stack].key.parent;
        }
        stack = next - 1;
    }
}

static void add_time(struct builder *b)
{
    const struct profile *profile = b->profile;
    ARRAY_EACH (sample, &profile->samples)
        if (sample->key.metric == profile->metric)
            b->nodes[sample->key.stack].self += sample->amount;
    for (uint32_t stack = (uint32_t)profile->stacks.count; stack--;) {
        struct stack_node *node = &b->nodes[stack];
        uint32_t parent = profile->stacks.items[stack].key.parent;
        node->total += node->self;
        if (node->self)
            add_self_time(b, stack, node->self);
        if (parent == NO_ID) {
            walk(b, stack);
        } else if (node->total) {
            b->nodes[parent].total += node->total;
            node->sibling = b->nodes[parent].first_child;
            b->nodes[parent].first_child = stack + 1;
        }
    }
}

static void add_executions(struct builder *b)
{
    const struct profile *profile = b->profile;
    AUTO_FREE uint64_t *counts = profile_block_counts(profile);
    b->failed |= !counts;
    if (!counts)
        return;
    ARRAY_EACH (entry, &profile->block_lines) {
        struct line_cost *line = line_at(b, entry->frame);
        if (line) {
            line->executions += counts[entry->location];
            line->has_executions = true;
        }
    }
}

static void add_calls(struct builder *b, bool all)
{
    AUTO_CALL_GRAPH struct call_graph graph = {0};
    b->failed |= !call_graph_build_rows(&graph, b->profile);
    for (uint32_t id = 0; id < graph.rows.count && !b->failed; id++) {
        const struct call_row *row = &graph.rows.items[id];
        const struct profile_function *function = &b->profile->functions.items[id];
        struct profile_frame start = {id, function->file, function->line};
        struct line_cost *line = row->used || all ? line_at(b, start) : NULL;
        if (!line)
            continue;
        line->function = line->function == NO_ID ? id : line->function;
        line->calls += row->calls;
        line->has_calls |= row->counted;
    }
}

static void find_modules_with_lines(struct builder *b)
{
    ARRAY_EACH (at, &b->profile->locations) {
        const struct profile_frame *frame = &b->profile->frames.items[at->first_frame];
        struct module_cost *module =
            frame->line || b->wanted[frame->function] ? module_of(b, at) : 0;
        if (module)
            module->has_lines |= frame->line != 0;
    }
}

bool line_costs_build(struct line_costs *costs, const struct profile *profile, const char *pattern)
{
    CLEANUP(builder_free) struct builder b = {.costs = costs, .profile = profile};
    b.wanted = calloc(profile->functions.count + 1, sizeof *b.wanted);
    b.line_of_frame = calloc(profile->frames.count + 1, sizeof *b.line_of_frame);
    b.nodes = calloc(profile->stacks.count + 1, sizeof *b.nodes);
    b.depths = calloc(profile->frames.count + 1, sizeof *b.depths);
    if (!b.wanted || !b.line_of_frame || !b.nodes || !b.depths)
        return false;

    for (uint32_t id = 0; id < profile->functions.count; id++) {
        b.wanted[id] = !pattern || name_matches(pattern, profile_function_name(profile, id));
        costs->matched |= b.wanted[id];
    }
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct line_cost *line = line_at(&b, profile->frames.items[i]);
        b.line_of_frame[i] = TABLE_ID(&costs->lines, line);
    }
    add_time(&b);
    add_executions(&b);
    add_calls(&b, pattern != NULL);
    find_modules_with_lines(&b);
    return !b.failed;
}

void line_costs_free(struct line_costs *costs)
{
    table_free(&costs->lines);
    table_free(&costs->modules);
}
