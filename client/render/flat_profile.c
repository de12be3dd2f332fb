/* Lays out the flat profile in gprof's columns. */
#include "client/render/flat_profile.h"

#include "lib/base/text.h"
#include "lib/profile/profile.h"

enum { MAX_MODULE_WIDTH = 24 };

static void add_time_per_call(struct grid *grid, double seconds, double calls)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    if (seconds <= 0 || calls <= 0) {
        grid_skip(grid, 1);
        return;
    }
    double value = seconds / calls;
    size_t unit = 0;
    while (value < 0.9995 && unit + 1 < LENGTH_OF(units)) {
        value *= 1000;
        unit++;
    }
    grid_add(grid, "%.*f%s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, units[unit]);
}

static void add_module(struct grid *grid, const char *path)
{
    AUTO_BUFFER struct buffer name = {0};
    text_add_elided(&name, basename(path), MAX_MODULE_WIDTH);
    grid_add(grid, "%s", buffer_text(&name));
}

static void add_calls(struct grid *grid, const json_t *answer, const json_t *row)
{
    const struct unit *unit = field_unit(answer);
    double share = field_counted_share(answer, row), calls = field_number(row, "calls");
    grid_add_calls(grid, row);
    if (field_is_number(row, "calls") && !is_counted_throughout(share)) {
        grid_add(grid, "%.2g%%", 100 * share);
        grid_skip(grid, 2);
        return;
    }
    grid_skip(grid, 1);
    calls = unit->is_time ? calls : 0;
    add_time_per_call(grid, field_number(row, unit->self_field), calls);
    add_time_per_call(grid, field_number(row, unit->total_field), calls);
}

void lay_out_flat_profile(struct page *page, const json_t *answer)
{
    const json_t *functions = json_object_get(answer, "functions");
    size_t count = json_array_size(functions), shown = count < page->limit ? count : page->limit;
    const struct unit *unit = field_unit(answer);
    bool by_module = !strcmp(field_text(answer, "by"), "module");
    double cumulative = 0;

    const struct grid_column columns[] = {
        {"%", unit->is_time ? "time" : unit->name, GRID_NUMBER, 0},
        {"cumulative", unit->name, GRID_NUMBER, 3},
        {"self", unit->name, GRID_NUMBER, 0},
        {"self", "+-", GRID_NUMBER, 2},
        {"total", unit->name, GRID_NUMBER, 0},
        {NULL, "calls", GRID_NUMBER, 0},
        {"counted", "for", GRID_NUMBER, 0},
        {"self", "/call", GRID_NUMBER, 1},
        {"total", "/call", GRID_NUMBER, 2},
        {NULL, "module", GRID_TEXT, 4},
        {NULL, "name", GRID_ELASTIC, 0},
    };
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    for (size_t i = 0; i < shown; i++) {
        const json_t *row = json_array_get(functions, i);
        double self = field_number(row, unit->self_field),
               total = field_number(row, unit->total_field);
        cumulative += self;
        grid_add_percent(&grid, self, field_whole(answer));
        grid_add_amount(&grid, unit, cumulative);
        grid_add_amount(&grid, unit, self);
        if (field_number(row, "self_error_bytes") > 0)
            grid_add_amount(&grid, unit, field_number(row, "self_error_bytes"));
        else
            grid_skip(&grid, 1);
        grid_add_amount(&grid, unit, total);
        add_calls(&grid, answer, row);
        add_module(&grid, by_module ? "" : field_text(row, "module"));
        grid_add_function(&grid, "", field_text(row, "name"));
    }

    page_add_summary(page, answer);
    if (count)
        page_add_grid(page, &grid, count - shown, by_module ? "modules" : "functions");
    else
        page_say(page, "", NOTHING_RECORDED);
    page_add_notes(page, answer);
}
