/* Cuts an executable's code into functions or lines, with a row of the report for each. */
#include "lib/report/gmon/code_map.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/cleanup.h"
#include "lib/symbols/names/names.h"
#include "lib/symbols/read_lines.h"
#include "lib/symbols/tables/line_table.h"
#include "lib/symbols/tables/sorted.h"

struct builder {
    struct code_map *map;
    struct report *report;
    const struct symbol_table *table;
    const char *file_name;
    struct line_table lines;
    bool *split;       /* by symbol: it gets a row for each line */
    uint32_t *row_ids; /* by symbol, plus one: the row that a function shares with its clones */
};

static void builder_free(struct builder *builder)
{
    line_table_free(&builder->lines);
    free(builder->split);
    free(builder->row_ids);
}

static const struct symbol *main_symbol(const struct builder *builder, const struct symbol *symbol)
{
    return &builder->table->symbols.items[symbol->function];
}

static bool is_kept(const struct builder *builder, const struct symbol *symbol)
{
    const struct report_options *options = builder->report->options;
    return !(symbol->flags & SYMBOL_STUB) &&
           !(options->no_static && !options->by_line &&
             main_symbol(builder, symbol)->flags & (SYMBOL_LOCAL | SYMBOL_UNNAMED));
}

static uint64_t bytes_to_look_up(const struct builder *builder, const struct symbol *symbol)
{
    return builder->split[symbol - builder->table->symbols.items] && symbol->size ? symbol->size
                                                                                  : 1;
}

static void split_at(struct builder *builder, uint64_t address)
{
    size_t rank = symbol_table_rank(builder->table, address);
    if (rank)
        builder->split[rank - 1] = true;
}

static void choose_splits(struct builder *builder, const struct gmon *gmon)
{
    const struct report_options *options = builder->report->options;
    if (options->unused || options->prints[PART_SOURCE])
        memset(builder->split, true, builder->table->symbols.count);
    ARRAY_EACH (bin, &gmon->bins) {
        const struct gmon_range *range = &gmon->histograms.items[bin->key.histogram].key;
        split_at(builder, gmon_bin_start(range, bin->key.number) * GMON_UNIT);
        split_at(builder, gmon_bin_start(range, bin->key.number + 1ULL) * GMON_UNIT - 1);
    }
    ARRAY_EACH (arc, &gmon->arcs) {
        split_at(builder, arc->key.caller);
        split_at(builder, arc->key.callee);
    }
    ARRAY_EACH (block, &gmon->blocks)
        split_at(builder, block->key);
}

static bool read_lines(struct builder *builder, const struct module_files *files,
                       struct error *error)
{
    if (!(builder->table->facts.flags & MODULE_HAS_DWARF))
        return true;
    if (builder->table->facts.flags & MODULE_DWARF_IS_UNREADABLE) {
        report_note(builder->report, "%s has no lines here: " UNREADABLE_DWARF ".",
                    builder->file_name);
        return true;
    }
    AUTO_LINE_REQUEST struct line_request request = {0};
    ARRAY_EACH (symbol, &builder->table->symbols)
        for (uint64_t i = 0; i < bytes_to_look_up(builder, symbol); i++)
            if (!ARRAY_PUSH(&request.addresses, symbol->address + i))
                return error_no_memory(error);
    return line_table_read(&builder->lines, files, &request, error);
}

/* The innermost frame when reporting by line, else the function's own. NULL without a line. */
static const struct source_frame *frame_at(const struct builder *builder, size_t place)
{
    const struct line_table *lines = &builder->lines;
    if (place >= lines->places.count)
        return NULL;
    const struct source_frame *frame =
        builder->report->options->by_line
            ? &lines->frames.items[lines->places.items[place].first_frame]
            : line_table_outer_frame(lines, place);
    return frame->line ? frame : NULL;
}

static void name_row(const struct builder *builder, const struct symbol *symbol,
                     struct report_row *row)
{
    AUTO_BUFFER struct buffer linker_name = {0}, name = {0};
    const char *text = symbol_text(builder->table, symbol->linker_name);
    if (symbol->flags & SYMBOL_UNNAMED)
        buffer_printf(&linker_name, "[%s+0x%" PRIx64 "]", builder->file_name, symbol->address);
    else
        buffer_append(&linker_name, text,
                      symbol->flags & SYMBOL_CLONE ? name_length_without_clone(text)
                                                   : strlen(text));
    if (symbol->flags & SYMBOL_FOLDED)
        buffer_add(&name, symbol_text(builder->table, symbol->name));
    else
        name_demangle(&name, buffer_text(&linker_name));
    row->symbol = report_text(builder->report, buffer_text(&linker_name));
    row->name = report_text(builder->report, buffer_text(&name));
    builder->report->failed |= linker_name.failed || name.failed;
}

static uint32_t add_row(struct builder *builder, struct report_row row,
                        const struct source_frame *frame)
{
    const struct line_table *lines = &builder->lines;
    row.file = frame ? line_text(lines, frame->file) : "";
    row.line = frame ? frame->line : 0;
    const struct source_function *inlined =
        frame && frame->inlined && !row.entry ? &lines->functions.items[frame->function] : NULL;
    if (inlined && inlined->name) {
        row.name = line_text(lines, inlined->name);
        row.symbol = inlined->linker_name ? line_text(lines, inlined->linker_name) : row.name;
    }
    return report_add_row(builder->report, row);
}

static struct report_row entry_row(const struct builder *builder, const struct symbol *symbol)
{
    const struct symbol *function = main_symbol(builder, symbol);
    struct report_row row = {.address = symbol->address,
                             .local = function->flags & SYMBOL_LOCAL,
                             .entry = true,
                             .counted = true};
    name_row(builder, function, &row);
    return row;
}

static void add_stretch(struct builder *builder, struct stretch stretch)
{
    builder->report->failed |= !ARRAY_PUSH(&builder->map->stretches, stretch);
}

static void add_lines(struct builder *builder, const struct symbol *symbol, size_t place)
{
    struct report_row row = entry_row(builder, symbol);
    const struct source_frame *previous = frame_at(builder, place);
    uint32_t entry = add_row(builder, row, previous);
    struct stretch stretch = {symbol->address, entry, entry,
                              (uint32_t)(symbol - builder->table->symbols.items)};
    add_stretch(builder, stretch);
    row.entry = false;
    for (uint64_t i = 1; i < bytes_to_look_up(builder, symbol); i++) {
        const struct source_frame *frame = frame_at(builder, place + i);
        if (!frame || (previous && frame->line == previous->line && frame->file == previous->file))
            continue;
        previous = frame;
        stretch.address = row.address = symbol->address + i;
        stretch.row = add_row(builder, row, frame);
        add_stretch(builder, stretch);
    }
}

/* Without lines, each symbol has one place in the line table, at its own position. */
static void add_function(struct builder *builder, const struct symbol *symbol)
{
    uint32_t *row_id = &builder->row_ids[symbol->function];
    if (!*row_id)
        *row_id = 1 + add_row(builder, entry_row(builder, main_symbol(builder, symbol)),
                              frame_at(builder, symbol->function));
    add_stretch(builder, (struct stretch){symbol->address, *row_id - 1, *row_id - 1,
                                          (uint32_t)(symbol - builder->table->symbols.items)});
}

bool code_map_build(struct code_map *map, struct report *report,
                    const struct executable *executable, const struct gmon *gmon,
                    struct error *error)
{
    const struct symbol_table *table = &executable->table;
    CLEANUP(builder_free)
    struct builder builder = {
        .map = map,
        .report = report,
        .table = table,
        .file_name = basename(executable->path),
        .split = calloc(table->symbols.count + 1, sizeof *builder.split),
        .row_ids = calloc(table->symbols.count + 1, sizeof *builder.row_ids),
    };
    if (!builder.split || !builder.row_ids)
        return error_no_memory(error);
    if (report->options->by_line)
        choose_splits(&builder, gmon);
    if (!read_lines(&builder, &executable->files, error))
        return false;

    size_t place = 0;
    ARRAY_EACH (symbol, &table->symbols) {
        if (is_kept(&builder, symbol) && report->options->by_line)
            add_lines(&builder, symbol, place);
        else if (is_kept(&builder, symbol))
            add_function(&builder, symbol);
        place += bytes_to_look_up(&builder, symbol);
    }
    map->end = table->facts.text_end;
    return !report->failed || error_no_memory(error);
}

size_t code_map_rank(const struct code_map *map, uint64_t address)
{
    return COUNT_UP_TO(&map->stretches, address);
}

const struct stretch *code_map_find(const struct code_map *map, uint64_t address)
{
    size_t rank = code_map_rank(map, address);
    return rank && address < map->end ? &map->stretches.items[rank - 1] : NULL;
}
