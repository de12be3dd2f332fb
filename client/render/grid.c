/* Measures a grid, chooses the columns that fit, and prints it. */
#include "client/render/grid.h"

#include <stdarg.h>
#include <stdio.h>

#include "client/render/fit_name.h"
#include "lib/base/text.h"

enum {
    GAP = 2,
    MAX_CELL_SIZE = 1024,
    /* Other columns go before the elastic one gets narrower than the first of these. */
    COMFORTABLE_WIDTH = 36,
    LEAST_WIDTH = 12,
};

static void begin_cell(struct grid *grid, const char *prefix, bool is_function)
{
    grid->texts.failed |=
        !ARRAY_PUSH(&grid->cells, (struct grid_cell){grid->texts.size, is_function});
    buffer_append(&grid->texts, prefix, strlen(prefix) + 1);
}

void grid_add(struct grid *grid, const char *format, ...)
{
    char text[MAX_CELL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    begin_cell(grid, "", false);
    buffer_append(&grid->texts, text, strlen(text) + 1);
}

void grid_skip(struct grid *grid, size_t cells)
{
    while (cells--)
        grid_add(grid, "%s", "");
}

void grid_add_function(struct grid *grid, const char *prefix, const char *name)
{
    begin_cell(grid, prefix, true);
    buffer_append(&grid->texts, name, strlen(name) + 1);
}

static const char *prefix_of(const struct grid *grid, size_t cell)
{
    return grid->texts.data + grid->cells.items[cell].offset;
}

static const char *text_of(const struct grid *grid, size_t cell)
{
    return prefix_of(grid, cell) + strlen(prefix_of(grid, cell)) + 1;
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static const char *title_of(const struct grid_column *column, bool upper)
{
    const char *title = upper ? column->upper_title : column->title;
    return title ? title : "";
}

/* A width of 0 leaves a column out. */
static void measure(const struct grid *grid, size_t *widths)
{
    for (size_t cell = 0; cell < grid->cells.count; cell++) {
        size_t *width = &widths[cell % grid->column_count];
        *width =
            larger(*width, text_width(prefix_of(grid, cell)) + text_width(text_of(grid, cell)));
    }
    for (size_t i = 0; i < grid->column_count; i++)
        for (int upper = 0; upper < 2 && widths[i]; upper++)
            widths[i] = larger(widths[i], strlen(title_of(&grid->columns[i], upper)));
}

static size_t fixed_width(const struct grid *grid, const size_t *widths)
{
    size_t sum = 0;
    for (size_t i = 0; i < grid->column_count; i++)
        if (widths[i] && grid->columns[i].kind != GRID_ELASTIC)
            sum += widths[i] + GAP;
    return sum;
}

static bool drop_column(const struct grid *grid, size_t *widths)
{
    size_t *chosen = NULL;
    unsigned highest = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        if (widths[i] && grid->columns[i].dispensable > highest) {
            highest = grid->columns[i].dispensable;
            chosen = &widths[i];
        }
    }
    if (chosen)
        *chosen = 0;
    return chosen;
}

static void fit(const struct grid *grid, size_t *widths, size_t width)
{
    size_t elastic = 0;
    while (elastic + 1 < grid->column_count && grid->columns[elastic].kind != GRID_ELASTIC)
        elastic++;
    size_t comfortable = larger(grid->comfortable_width, COMFORTABLE_WIDTH);
    size_t wanted = widths[elastic] < comfortable ? widths[elastic] : comfortable;
    while (fixed_width(grid, widths) + wanted > width)
        if (!drop_column(grid, widths))
            break;
    size_t fixed = fixed_width(grid, widths);
    size_t room = larger(LEAST_WIDTH, width > fixed ? width - fixed : 0);
    if (widths[elastic] > room && !grid->keep_names)
        widths[elastic] = room;
}

static void add_aligned(struct buffer *out, const char *text, enum grid_kind kind, size_t width)
{
    if (kind == GRID_NUMBER) {
        buffer_repeat(out, ' ', width - text_width(text));
        text_add_safe(out, text);
    } else {
        text_add_padded(out, text, width);
    }
}

static void add_function(struct buffer *out, struct grid *grid, size_t cell, size_t width,
                         bool is_last)
{
    size_t used = text_add_elided(out, prefix_of(grid, cell), width);
    grid->shortened |= used + text_width(text_of(grid, cell)) > width;
    used += fit_name(out, text_of(grid, cell), width - used);
    if (!is_last)
        buffer_repeat(out, ' ', width - used);
}

static void end_line(struct buffer *out, size_t start)
{
    size_t end = out->size;
    while (end > start && out->data[end - 1] == ' ')
        end--;
    buffer_truncate(out, end);
    buffer_add(out, "\n");
}

static void add_titles(struct buffer *out, const struct grid *grid, const size_t *widths,
                       bool upper)
{
    size_t start = out->size;
    bool any = false;
    for (size_t i = 0; i < grid->column_count; i++) {
        if (!widths[i])
            continue;
        const char *title = title_of(&grid->columns[i], upper);
        any |= *title != '\0';
        add_aligned(out, title, grid->columns[i].kind, widths[i]);
        buffer_repeat(out, ' ', GAP);
    }
    if (any)
        end_line(out, start);
    else
        buffer_truncate(out, start);
}

static void add_row(struct buffer *out, struct grid *grid, const size_t *widths, size_t first_cell)
{
    size_t start = out->size;
    for (size_t i = 0; i < grid->column_count; i++) {
        size_t cell = first_cell + i;
        if (!widths[i])
            continue;
        if (grid->cells.items[cell].is_function)
            add_function(out, grid, cell, widths[i], i + 1 == grid->column_count);
        else
            add_aligned(out, text_of(grid, cell), grid->columns[i].kind, widths[i]);
        buffer_repeat(out, ' ', GAP);
    }
    end_line(out, start);
}

void grid_render(struct buffer *out, struct grid *grid, size_t width)
{
    out->failed |= grid->texts.failed;
    if (out->failed)
        return;
    size_t widths[GRID_MAX_COLUMNS] = {0};
    measure(grid, widths);
    fit(grid, widths, width);
    add_titles(out, grid, widths, true);
    add_titles(out, grid, widths, false);
    for (size_t cell = 0; cell + grid->column_count <= grid->cells.count;
         cell += grid->column_count)
        add_row(out, grid, widths, cell);
}

void grid_free(struct grid *grid)
{
    ARRAY_FREE(&grid->cells);
    buffer_free(&grid->texts);
}
