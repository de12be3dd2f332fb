/* A table of text that lines up and fits a width. Cells may hold untrusted bytes. */
#ifndef CLIENT_RENDER_GRID_H
#define CLIENT_RENDER_GRID_H

#include "lib/base/array.h"
#include "lib/base/buffer.h"

enum { GRID_MAX_COLUMNS = 16 };

enum grid_kind {
    GRID_NUMBER, /* aligned right */
    GRID_TEXT,
    GRID_ELASTIC, /* text that is shortened to fit; a grid has one such column */
};

/* A column whose cells are all empty is left out. */
struct grid_column {
    const char *upper_title; /* or NULL */
    const char *title;
    enum grid_kind kind;
    unsigned dispensable; /* when room is short, the highest goes first; 0 never goes */
};

struct grid_cell {
    size_t offset;    /* in `texts`, of a prefix and then a text, each with a NUL */
    bool is_function; /* so the text has shorter forms */
};

/* Set the members above the gap. Cells are added from left to right, row after row. */
struct grid {
    const struct grid_column *columns;
    size_t column_count;
    bool keep_names;          /* whole, even where they overrun the width */
    size_t comfortable_width; /* other columns go before the elastic one gets narrower; or 0 */

    ARRAY(struct grid_cell) cells;
    struct buffer texts;
    bool shortened; /* set by grid_render, if it shortened a function's name */
};

#define AUTO_GRID __attribute__((cleanup(grid_free)))

void grid_add(struct grid *grid, const char *format, ...) __attribute__((format(printf, 2, 3)));
void grid_skip(struct grid *grid, size_t cells);

/* The prefix is never shortened. */
void grid_add_function(struct grid *grid, const char *prefix, const char *name);

/* Running out of memory at any point sets out->failed here. */
void grid_render(struct buffer *out, struct grid *grid, size_t width);
void grid_free(struct grid *grid);

#endif
