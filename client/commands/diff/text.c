/* Lays out a diff: what each side covers, then the functions that changed. */
#include <math.h>

#include "client/commands/diff/diff.h"
#include "client/render/latency_text.h"

/* The least change in seconds that two decimals show. Rates per second get one more. */
#define LEAST_SHOWN 0.005

static const struct grid_column columns[] = {
    {"self", "base", GRID_NUMBER, 4},    {"self", "new", GRID_NUMBER, 1},
    {"self", "change", GRID_NUMBER, 0},  {"total", "base", GRID_NUMBER, 6},
    {"total", "new", GRID_NUMBER, 5},    {"total", "change", GRID_NUMBER, 0},
    {"calls", "base", GRID_NUMBER, 3},   {"calls", "new", GRID_NUMBER, 2},
    {"calls", "change", GRID_NUMBER, 0}, {NULL, "name", GRID_ELASTIC, 0},
};

static double figure(const json_t *function, const char *side, const char *key)
{
    return field_number(json_object_get(function, side), key);
}

static double change_in(const json_t *function, const char *key)
{
    return figure(function, "new", key) - figure(function, "base", key);
}

static bool is_counted(const json_t *function, const char *side)
{
    return field_is_number(json_object_get(function, side), "calls");
}

static double all_calls(const json_t *function, const char *side)
{
    return figure(function, side, "calls") + figure(function, side, "recursive_calls");
}

static bool has_changed(const json_t *function, const struct unit *unit, bool per_second)
{
    double least = per_second ? LEAST_SHOWN / 10 : LEAST_SHOWN;
    return fabs(change_in(function, unit->self_field)) >= least ||
           fabs(change_in(function, unit->total_field)) >= least ||
           (is_counted(function, "base") && is_counted(function, "new") &&
            all_calls(function, "base") != all_calls(function, "new"));
}

static void add_amounts(struct grid *grid, const struct unit *unit, const json_t *function,
                        const char *key, const char *noise_key, bool per_second)
{
    if (unit->has_prefixes) {
        double change = change_in(function, key);
        grid_add_amount(grid, unit, figure(function, "base", key));
        grid_add_amount(grid, unit, figure(function, "new", key));
        grid_add(grid, "%s%s%s", change != 0 && field_is_true(function, noise_key) ? "~" : "",
                 change > 0 ? "+" : "", amount_number(unit, change).text);
        return;
    }
    int decimals = unit->decimals + per_second;
    grid_add(grid, "%.*f", decimals, figure(function, "base", key));
    grid_add(grid, "%.*f", decimals, figure(function, "new", key));
    if (change_in(function, key) == 0)
        grid_add(grid, "0");
    else
        grid_add(grid, "%s%+.*f", field_is_true(function, noise_key) ? "~" : "", decimals,
                 change_in(function, key));
}

static void add_calls(struct grid *grid, const json_t *function, const char *side, bool per_second)
{
    if (per_second && is_counted(function, side))
        grid_add(grid, "%.1f", all_calls(function, side));
    else
        grid_add_calls(grid, json_object_get(function, side));
}

static void add_change_in_calls(struct grid *grid, const json_t *function)
{
    double base = all_calls(function, "base"), new = all_calls(function, "new");
    if (!is_counted(function, "base") || !is_counted(function, "new"))
        grid_skip(grid, 1);
    else if (base == new)
        grid_add(grid, "0");
    else if (base == 0 || new == 0)
        grid_add(grid, base == 0 ? "new" : "gone");
    else
        grid_add(grid, "%+.1f%%", (new - base) * 100 / base);
}

static void add_side(struct page *page, const char *label, const char *target, const json_t *side)
{
    AUTO_BUFFER struct buffer window = {0};
    add_window(&window, side);
    page_say(page, label, "%s, %s", target, buffer_text(&window));
    page_add_total(page, "      ", side);
    page_add_losses(page, "      Warning: ", side);
}

static void add_changes(struct page *page, const json_t *answer)
{
    const json_t *functions = json_object_get(answer, "functions");
    bool per_second = field_is_true(answer, "per_second");
    const struct unit *unit = field_unit(json_object_get(answer, "new"));
    size_t changed = 0;
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const json_t *function = json_array_get(functions, i);
        if (!has_changed(function, unit, per_second) || ++changed > page->limit)
            continue;
        add_amounts(&grid, unit, function, unit->self_field, "self_within_noise", per_second);
        add_amounts(&grid, unit, function, unit->total_field, "total_within_noise", per_second);
        add_calls(&grid, function, "base", per_second);
        add_calls(&grid, function, "new", per_second);
        add_change_in_calls(&grid, function);
        grid_add_function(&grid, "", field_text(function, "name"));
    }
    if (!changed) {
        page_say(page, "", "No function changed.");
        return;
    }
    page_say(page, "", "%s. A change marked ~ is within sampling noise.",
             !unit->is_time
                 ? (per_second ? "Amounts and calls are per second" : "Amounts are estimates")
             : per_second ? "Seconds and calls are per second"
                          : "Times are in seconds");
    buffer_add(&page->text, "\n");
    page_add_grid(page, &grid, changed > page->limit ? changed - page->limit : 0, "functions");
}

static bool has_note(const json_t *side, const json_t *note)
{
    const json_t *notes = json_object_get(side, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_equal(json_array_get(notes, i), note))
            return true;
    return false;
}

/* A note that both sides have is given once, with the base's. */
static void add_notes(struct page *page, const json_t *answer, bool of_base)
{
    const json_t *side = json_object_get(answer, of_base ? "base" : "new");
    const json_t *other = json_object_get(answer, of_base ? "new" : "base");
    const json_t *notes = json_object_get(side, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        bool shared = has_note(other, note);
        if (!json_is_string(note) || (shared && !of_base))
            continue;
        buffer_add(&page->text, "\n");
        page_say(page,
                 shared    ? "Note: "
                 : of_base ? "Note on base: "
                           : "Note on new: ",
                 "%s", json_string_value(note));
    }
}

void lay_out_diff(struct page *page, const json_t *answer, char *const *targets)
{
    add_side(page, "Base: ", targets[0], json_object_get(answer, "base"));
    add_side(page, "New:  ", targets[1], json_object_get(answer, "new"));
    buffer_add(&page->text, "\n");
    add_changes(page, answer);
    page_add_latency_changes(page, json_object_get(answer, "latency"));
    add_notes(page, answer, true);
    add_notes(page, answer, false);
    page_add_notes(page, answer);
}
