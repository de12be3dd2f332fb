/* Gives a gmon.out's samples and calls to the rows of a report. */
#include "lib/report/gmon/from_gmon.h"

#include "lib/report/gmon/code_map.h"

/* A bin that straddles several rows is divided by their parts of it. gprof measures those in whole
 * units against a fractional width, so that its shares can add up to a little over 100%. The same
 * arithmetic here keeps the two reports equal. */
static void add_bin(struct report *report, const struct code_map *map,
                    const struct gmon_range *range, const struct gmon_bin *bin)
{
    uint64_t low = gmon_bin_start(range, bin->key.number);
    uint64_t high = gmon_bin_start(range, bin->key.number + 1ULL);
    double ticks = (double)bin->count * (report->ticks_per_second / range->rate_hz);
    report->flat_total += ticks;

    size_t rank = code_map_rank(map, low * GMON_UNIT);
    for (size_t i = rank ? rank - 1 : 0; i < map->stretches.count; i++) {
        const struct stretch *stretch = &map->stretches.items[i];
        uint64_t start = stretch->address / GMON_UNIT;
        uint64_t end = (i + 1 < map->stretches.count ? stretch[1].address : map->end) / GMON_UNIT;
        if (start >= high)
            break;
        start = start > low ? start : low;
        end = end < high ? end : high;
        if (end <= start)
            continue;
        struct report_row *row = &report->rows.items[stretch->row];
        double part = (double)(end - start) * ticks / gmon_bin_width(range);
        if (report_wants(report, row, PART_FLAT))
            row->self += part;
        else
            report->flat_total -= part;
    }
}

/* That excess is taken off the total for each row left out, which can leave a total far below the
 * time of the rows that remain, or even a negative one. */
static void correct_total(struct report *report)
{
    double listed = 0;
    ARRAY_EACH (row, &report->rows)
        listed += row->self;
    if (report->flat_total < listed * 0.99)
        report->flat_total = listed;
}

static void add_samples(struct report *report, const struct code_map *map, const struct gmon *gmon)
{
    const struct gmon_histogram *histograms = gmon->histograms.items;
    report->ticks_per_second = histograms ? histograms->key.rate_hz : 100;
    report->sample_seconds = 1 / report->ticks_per_second;
    report->bin_bytes = histograms ? (uint64_t)gmon_bin_width(&histograms->key) * GMON_UNIT : 0;
    report->sampled = gmon->bins.count;
    for (size_t i = 0; histograms && i < gmon->bins.count; i++) {
        const struct gmon_bin *bin = &gmon->bins.items[i];
        add_bin(report, map, &histograms[bin->key.histogram].key, bin);
    }
}

/* The compiler may split off the rest of a function and call it, which the source does not. */
static bool enters_own_part(const struct symbol *caller, const struct symbol *callee)
{
    return callee->flags & SYMBOL_PART && !(caller->flags & SYMBOL_PART) &&
           caller->function == callee->function;
}

struct head_calls {
    struct head_key {
        uint64_t caller;
        uint64_t function;
    } key;
    uint64_t count;
};

struct heads {
    TABLE(struct head_calls) calls;
};

static void find_calls_of_heads(struct heads *heads, struct report *report,
                                const struct symbol_table *table, const struct gmon *gmon)
{
    ARRAY_EACH (arc, &gmon->arcs) {
        const struct symbol *callee = symbol_table_find(table, arc->key.callee);
        if (!callee || (callee->flags & SYMBOL_PART))
            continue;
        struct head_calls *head =
            TABLE_INTERN(&heads->calls, &((struct head_key){arc->key.caller, callee->function}));
        report->failed |= !head;
        if (head)
            head->count += arc->count;
    }
}

/* A head that jumps to its part looks like a second call from the same place. glibc rounds callers'
 * addresses, so calls beyond the head's may be from an inlined head nearby, and they count. */
static uint64_t calls_of_part(const struct heads *heads, struct head_key key, uint64_t count)
{
    const struct head_calls *head = TABLE_FIND(&heads->calls, &key);
    return !head ? count : count > head->count ? count - head->count : 0;
}

static void add_arcs(struct report *report, const struct code_map *map,
                     const struct symbol_table *table, const struct gmon *gmon)
{
    AUTO_TABLE struct heads heads = {0};
    find_calls_of_heads(&heads, report, table, gmon);
    ARRAY_EACH (arc, &gmon->arcs) {
        const struct stretch *caller = code_map_find(map, arc->key.caller);
        const struct stretch *callee = code_map_find(map, arc->key.callee);
        const struct symbol *entered = callee ? &table->symbols.items[callee->symbol] : NULL;
        if (!caller || !callee || enters_own_part(&table->symbols.items[caller->symbol], entered))
            continue;
        uint64_t count = arc->count;
        if (entered->flags & SYMBOL_PART)
            count =
                calls_of_part(&heads, (struct head_key){arc->key.caller, entered->function}, count);
        if (count || !arc->count)
            report_add_calls(report, caller->row, callee->entry_row, count);
    }
}

static void add_blocks(struct report *report, const struct code_map *map, const struct gmon *gmon)
{
    ARRAY_EACH (block, &gmon->blocks) {
        const struct stretch *stretch = code_map_find(map, block->key);
        if (!stretch)
            continue;
        const struct report_row *row = &report->rows.items[stretch->row];
        struct report_block counted = {stretch->row, row->file, row->line, block->key,
                                       block->count};
        report->failed |= !ARRAY_PUSH(&report->blocks, counted);
    }
}

bool report_from_gmon(struct report *report, const struct executable *executable,
                      const struct gmon *gmon, struct error *error)
{
    AUTO_CODE_MAP struct code_map map = {0};
    if (!code_map_build(&map, report, executable, gmon, error))
        return false;
    report_match_symspecs(report);
    add_samples(report, &map, gmon);
    correct_total(report);
    add_arcs(report, &map, &executable->table, gmon);
    if (report->options->by_line)
        add_blocks(report, &map, gmon);
    report_find_cycles(report);
    if (report->failed)
        return error_no_memory(error);
    report_choose_graph(report);
    report_propagate(report);
    return true;
}
