/* Chooses, for each source line, the blocks whose counts add up to the times that it ran.
 *
 * A line often has code in several blocks. Copies of it add up, but the arms of `a ? b : c` must
 * not be added to the test before them. So a line ran as often as those of its blocks that control
 * can reach without passing another, or as its busiest block if that is more, as in a loop's head.
 * Each inlined copy of a function is judged by itself. */
#include "lib/symbols/blocks/block_lines.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/blocks/flow_graph.h"
#include "lib/symbols/dwarf/debug_info.h"
#include "lib/symbols/elf/read_symbols.h"
#include "lib/symbols/tables/sorted.h"

/* A statement that starts in a block. */
struct mention {
    struct source_frame frame;
    uint32_t scope;
    uint32_t block;
    bool only_jumps;
};

struct site_count {
    uint64_t key;
    uint64_t count;
};

struct unknown_line {
    uint64_t key; /* its file and its number */
};

struct counter {
    struct debug_info *info;
    Elf *code;
    struct callees callees;
    TABLE(struct site_count) counts;
    TABLE(struct unknown_line) unknown;

    /* For the function in hand. */
    struct flow_graph graph;
    ARRAY(struct flow_piece) pieces;
    ARRAY(struct mention) mentions;
    ARRAY(uint32_t) pending;
    uint8_t *marks; /* by block */
};

enum mark { MARK_MENTIONS = 1, MARK_REACHED = 2 };

static void counter_free(struct counter *counter)
{
    ARRAY_FREE(&counter->callees.dead_ends.addresses);
    table_free(&counter->counts);
    table_free(&counter->unknown);
    ARRAY_FREE(&counter->pieces);
    ARRAY_FREE(&counter->mentions);
    ARRAY_FREE(&counter->pending);
}

static uint64_t line_key(const struct source_frame *frame)
{
    return (uint64_t)frame->file << 32 | frame->line;
}

/* Several statements may share an address at the edge of inlined code, so a line goes to the
 * enclosing function that starts nearest above it. */
static uint32_t scope_of_line(struct debug_info *info, uint32_t innermost, struct source_frame at)
{
    uint32_t best = innermost, best_line = 0;
    for (uint32_t scope = innermost; scope != NO_ID; scope = info->scopes.items[scope].parent) {
        uint32_t id = scope_function(info, scope);
        const struct source_function *function = &info->table->functions.items[id];
        if (function->file == at.file && function->line <= at.line && function->line > best_line) {
            best = scope;
            best_line = function->line;
        }
    }
    return best;
}

static void add_mention(struct counter *counter, const struct unit *unit, struct source_frame frame,
                        uint32_t id, uint64_t address)
{
    struct debug_info *info = counter->info;
    const struct flow_block *block = &counter->graph.blocks.items[id];
    uint32_t scope = scope_of_line(info, unit_scope(unit, address), frame);
    frame.function = scope_function(info, scope);
    frame.inlined = scope != NO_ID && info->scopes.items[scope].parent != NO_ID;
    bool only_jumps = block->last.flow == FLOW_JUMP && address + block->last.size == block->end;
    info->failed |= !ARRAY_PUSH(&counter->mentions, (struct mention){frame, scope, id, only_jumps});
}

/* gcc marks every statement. LLVM marks only a change of line, so there a line also has the blocks
 * that follow, up to the next such change. */
static void add_mentions(struct counter *counter, const struct code *code)
{
    const struct unit *unit = debug_info_unit(counter->info, code->address);
    if (!unit)
        return;
    const struct flow_block *blocks = counter->graph.blocks.items;
    uint64_t code_end = code->address + code->size, current_line = 0;
    size_t end = unit_row_rank(unit, code_end - 1);
    for (size_t i = unit_row_rank(unit, code->address - 1); i < end; i++) {
        Dwarf_Line *row = dwarf_onesrcline(unit->rows, i);
        struct source_frame frame = row_position(counter->info, unit, row);
        bool statement = false;
        dwarf_linebeginstatement(row, &statement);
        if (!statement && !(unit->from_llvm && line_key(&frame) == current_line))
            continue;
        current_line = line_key(&frame);
        uint64_t address = unit_row_address(unit, i);
        uint32_t id = flow_graph_find(&counter->graph, address);
        if (!frame.line || id == NO_ID)
            continue;
        add_mention(counter, unit, frame, id, address);
        uint64_t row_end = i + 1 < end ? unit_row_address(unit, i + 1) : code_end;
        while (unit->from_llvm && blocks[++id].start < row_end)
            if (blocks[id].last.flow != FLOW_PADDING)
                add_mention(counter, unit, frame, id, blocks[id].start);
    }
}

static int compare_lines(const struct mention *a, const struct mention *b)
{
    return a->scope != b->scope ? COMPARE(a->scope, b->scope)
                                : COMPARE(line_key(&a->frame), line_key(&b->frame));
}

static int compare_mentions(const void *left, const void *right)
{
    const struct mention *a = left, *b = right;
    int order = compare_lines(a, b);
    if (!order)
        order = COMPARE(a->only_jumps, b->only_jumps);
    return order ? order : COMPARE(a->block, b->block);
}

static void reach(struct counter *counter, uint32_t block)
{
    if (!counter->marks[block])
        counter->info->failed |= !ARRAY_PUSH(&counter->pending, block);
    counter->marks[block] |= MARK_REACHED;
}

/* Marks what control can reach, going no further than the blocks that mention the line. */
static void mark_reached(struct counter *counter, const struct mention *first,
                         const struct mention *end)
{
    const struct flow_graph *graph = &counter->graph;
    memset(counter->marks, 0, graph->blocks.count);
    for (const struct mention *mention = first; mention < end; mention++)
        counter->marks[mention->block] = MARK_MENTIONS;
    for (uint32_t block = 0; block < graph->blocks.count; block++)
        if (graph->blocks.items[block].open[FLOW_IN])
            reach(counter, block);
    while (counter->pending.count) {
        uint32_t block = counter->pending.items[--counter->pending.count];
        FLOW_EACH_EDGE(edge, graph, block, FLOW_OUT)
        reach(counter, graph->edges.items[edge].block[FLOW_IN]);
    }
}

/* False if the block's count is unknown, or takes a difference, which a profile cannot hold. */
static bool count_of(const struct counter *counter, uint32_t block, uint64_t *count)
{
    const struct flow_graph *graph = &counter->graph;
    struct flow_sum sum = graph->blocks.items[block].count;
    *count = 0;
    for (uint32_t i = 0; i < sum.term_count; i++) {
        struct flow_term term = graph->terms.items[sum.first_term + i];
        const struct site_count *site =
            TABLE_FIND(&counter->counts, &graph->blocks.items[term.block].site);
        if (term.times < 0)
            return false;
        *count += site ? site->count * (uint64_t)term.times : 0;
    }
    return sum.known && sum.term_count;
}

static void add_block_lines(struct counter *counter, const struct mention *mention)
{
    const struct flow_graph *graph = &counter->graph;
    struct flow_sum sum = graph->blocks.items[mention->block].count;
    for (uint32_t i = 0; i < sum.term_count; i++) {
        struct flow_term term = graph->terms.items[sum.first_term + i];
        struct source_block_line line = {graph->blocks.items[term.block].site, mention->frame};
        for (int32_t time = 0; time < term.times; time++)
            counter->info->failed |= !ARRAY_PUSH(&counter->info->table->block_lines, line);
    }
}

static void count_line(struct counter *counter, const struct mention *first,
                       const struct mention *end)
{
    if (end - first > 1)
        mark_reached(counter, first, end);
    else
        counter->marks[first->block] = MARK_REACHED;
    const struct mention *busiest = NULL;
    uint64_t entries = 0, most = 0, count;
    for (const struct mention *mention = first; mention < end; mention++) {
        bool entry = counter->marks[mention->block] & MARK_REACHED;
        bool known = count_of(counter, mention->block, &count);
        if (entry && !known) {
            uint64_t key = line_key(&first->frame);
            counter->info->failed |= !TABLE_INTERN(&counter->unknown, &key);
            return;
        }
        entries += entry ? count : 0;
        if (known && count > most) {
            busiest = mention;
            most = count;
        }
    }
    for (const struct mention *mention = first; mention < end; mention++)
        if (most > entries ? mention == busiest : counter->marks[mention->block] & MARK_REACHED)
            add_block_lines(counter, mention);
}

/* A mere jump counts only if the line has nothing else: `} else if` also ends the arm before it. */
static bool adds_nothing(const struct mention *mention, const struct mention *kept)
{
    return !compare_lines(mention, kept) &&
           (mention->block == kept->block || mention->only_jumps > kept->only_jumps);
}

static void count_lines(struct counter *counter)
{
    struct mention *mentions = counter->mentions.items;
    ARRAY_SORT(&counter->mentions, compare_mentions);
    size_t count = 0;
    ARRAY_EACH (mention, &counter->mentions)
        if (!count || !adds_nothing(mention, &mentions[count - 1]))
            mentions[count++] = *mention;
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !compare_lines(&mentions[first], &mentions[end]);)
            end++;
        count_line(counter, &mentions[first], &mentions[end]);
    }
}

static void count_function(struct counter *counter)
{
    struct flow_graph *graph = &counter->graph;
    if (flow_graph_build(graph, counter->pieces.items, counter->pieces.count, &counter->callees)) {
        flow_graph_solve(graph);
        counter->mentions.count = 0;
        ARRAY_EACH (piece, &counter->pieces)
            add_mentions(counter, &piece->code);
        counter->marks = malloc(graph->blocks.count);
        graph->failed |= !counter->marks;
        if (!graph->failed)
            count_lines(counter);
        free(TAKE(counter->marks));
    }
    counter->info->failed |= graph->failed;
    flow_graph_free(graph);
}

static int compare_by_function(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->address, b->address);
}

/* Leaves the table out of order. */
static void count_functions(struct counter *counter, struct symbol_table *table)
{
    ARRAY_SORT(&table->symbols, compare_by_function);
    const struct symbol *symbols = table->symbols.items;
    for (size_t i = 0; i < table->symbols.count && !counter->info->failed; i++) {
        struct flow_piece piece = {symbol_code(counter->code, &symbols[i]),
                                   !strstr(symbol_text(table, symbols[i].linker_name), ".cold")};
        counter->info->failed |= piece.code.size && !ARRAY_PUSH(&counter->pieces, piece);
        if (i + 1 < table->symbols.count && symbols[i + 1].function == symbols[i].function)
            continue;
        count_function(counter);
        counter->pieces.count = 0;
    }
}

/* If one copy of a line cannot be counted, the sum of the others would be too low. */
static void drop_unknown_lines(const struct counter *counter, struct line_table *table)
{
    size_t kept = 0;
    ARRAY_EACH (line, &table->block_lines) {
        uint64_t key = line_key(&line->frame);
        if (!TABLE_FIND(&counter->unknown, &key))
            table->block_lines.items[kept++] = *line;
    }
    table->block_lines.count = kept;
}

bool read_block_lines(struct debug_info *info, Elf *code, const struct module_files *files,
                      const struct line_request *request, struct error *error)
{
    AUTO_SYMBOL_TABLE struct symbol_table symbols = {0};
    if (!symbol_table_read(&symbols, files, error))
        return false;
    CLEANUP(counter_free) struct counter counter = {.info = info, .code = code};
    if (!callees_find(&counter.callees, code, &symbols))
        return error_no_memory(error);
    ARRAY_EACH (given, &request->counts) {
        struct site_count *site = TABLE_INTERN(&counter.counts, &given->address);
        if (!site)
            return error_no_memory(error);
        site->count += given->count;
    }
    count_functions(&counter, &symbols);
    drop_unknown_lines(&counter, info->table);
    return true;
}
