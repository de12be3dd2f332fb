/* Chooses the source lines to show, and puts their figures in the margin. */
#include "client/render/source_listing.h"

#include <ctype.h>
#include <stdio.h>

#include "lib/base/cleanup.h"
#include "lib/base/text.h"

enum { CONTEXT = 2, SHORTEST_GAP = 3, LONGEST_TAIL = 400, TAB_WIDTH = 8, MIN_SOURCE_WIDTH = 20 };

struct source_line {
    char *text;
    bool shown;
};

struct listing {
    struct page *page;
    const json_t *rows;
    const struct unit *unit;
    double whole;
    ARRAY(struct source_line) lines; /* the first is line 0, which no file has */
    int calls_width;                 /* 0 leaves a column out */
    int executions_width;
    int number_width;
};

static void split_lines(struct listing *listing, struct buffer *source)
{
    bool fits = ARRAY_PUSH(&listing->lines, (struct source_line){0});
    char *end = source->data + source->size;
    for (char *line = source->data, *next; fits && line < end; line = next + 1) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next ? next : end;
        *next = '\0';
        for (char *last = next; last > line && isspace((unsigned char)last[-1]);)
            *--last = '\0';
        fits = ARRAY_PUSH(&listing->lines, (struct source_line){.text = line});
    }
    listing->page->text.failed |= !fits;
}

static size_t number_of(const json_t *row)
{
    return (size_t)field_integer(row, "line");
}

static void show(struct listing *listing, size_t first, size_t last)
{
    for (size_t number = first; number <= last && number < listing->lines.count; number++)
        listing->lines.items[number].shown = number > 0;
}

/* Debug information has no function's last line. It is taken to be the first closing brace, from
 * the last line with figures on, that is indented no further than the function's first line. */
static size_t end_of_function(const struct listing *listing, size_t first, size_t last)
{
    if (!first || last >= listing->lines.count)
        return last;
    const char *head = listing->lines.items[first].text;
    if (first == last && head[0] && head[strlen(head) - 1] == '}')
        return last;
    size_t indent = strspn(head, " \t");
    for (size_t number = last; number < listing->lines.count && number - last < LONGEST_TAIL;
         number++) {
        const char *text = listing->lines.items[number].text;
        if (strspn(text, " \t") <= indent && text[strspn(text, " \t")] == '}')
            return number;
    }
    return last + CONTEXT;
}

static void choose_lines(struct listing *listing, bool whole_functions)
{
    size_t count = json_array_size(listing->rows), start = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(listing->rows, i);
        const json_t *next = json_array_get(listing->rows, i + 1);
        size_t number = number_of(row);
        start = *field_text(row, "function") ? number : start;
        if (!whole_functions || !start || start > number)
            show(listing, number > CONTEXT ? number - CONTEXT : 1, number + CONTEXT);
        else if (!next || *field_text(next, "function"))
            show(listing, start, end_of_function(listing, start, number));
    }
    size_t last_shown = 0;
    for (size_t number = 1; number < listing->lines.count; number++) {
        if (listing->lines.items[number].shown && last_shown && number - last_shown <= SHORTEST_GAP)
            show(listing, last_shown, number);
        last_shown = listing->lines.items[number].shown ? number : last_shown;
    }
}

static int column_width(const json_t *rows, const char *key, int least)
{
    int widest = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        int width = snprintf(NULL, 0, "%lld", field_integer(row, key));
        if (field_is_number(row, key) && (width > widest || least > widest))
            widest = width > least ? width : least;
    }
    return widest;
}

static void add_count(struct buffer *out, const json_t *row, const char *key, int width)
{
    if (field_is_number(row, key))
        buffer_printf(out, " %*lld", width, field_integer(row, key));
    else if (width)
        buffer_repeat(out, ' ', (size_t)width + 1);
}

/* `row` may be NULL. Returns the columns used. */
static size_t add_margin(const struct listing *listing, const json_t *row, size_t number)
{
    struct buffer *out = &listing->page->text;
    size_t start = out->size;
    const struct unit *unit = listing->unit;
    double self = field_number(row, unit->self_field), total = field_number(row, unit->total_field);
    if (self != 0 && isnan(listing->whole))
        buffer_printf(out, "%13s", amount_number(unit, self).text);
    else if (self != 0)
        buffer_printf(out, "%5.1f %7s", 100 * self / listing->whole,
                      amount_number(unit, self).text);
    else
        buffer_printf(out, "%13s", "");
    if (total != 0)
        buffer_printf(out, " %7s", amount_number(unit, total).text);
    else
        buffer_printf(out, "%8s", "");
    add_count(out, row, "calls", listing->calls_width);
    add_count(out, row, "executions", listing->executions_width);
    buffer_printf(out, " %*zu |", listing->number_width, number);
    return out->size - start;
}

static void add_titles(const struct listing *listing)
{
    struct buffer *out = &listing->page->text;
    buffer_printf(out, "%5s %5s %s %5s %s", "%", "self", listing->unit->symbol, "total",
                  listing->unit->symbol);
    if (listing->calls_width)
        buffer_printf(out, " %*s", listing->calls_width, "calls");
    if (listing->executions_width)
        buffer_printf(out, " %*s", listing->executions_width, "runs");
    buffer_printf(out, " %*s\n", listing->number_width, "line");
}

static void add_cut(struct buffer *out, struct buffer *text, size_t width)
{
    enum { MAX_CHARACTER_SIZE = 4 };
    bool cut = text_width(buffer_text(text)) > width;
    if (cut)
        buffer_truncate(text, width * MAX_CHARACTER_SIZE);
    while (cut && text_width(buffer_text(text)) > width - strlen("..."))
        buffer_truncate(text,
                        text->size > width * 2 ? text->size - text->size / 16 : text->size - 1);
    text_add_safe(out, buffer_text(text));
    buffer_add(out, cut ? "..." : "");
}

static void add_source(const struct listing *listing, char *text, size_t margin)
{
    AUTO_BUFFER struct buffer spaced = {0};
    for (size_t column = 0; text;) {
        const char *part = strsep(&text, "\t");
        column += text_width(part);
        size_t spaces = text ? TAB_WIDTH - column % TAB_WIDTH : 0;
        buffer_add(&spaced, part);
        buffer_repeat(&spaced, ' ', spaces);
        column += spaces;
    }
    struct page *page = listing->page;
    size_t room =
        page->width > margin + MIN_SOURCE_WIDTH ? page->width - margin - 1 : MIN_SOURCE_WIDTH;
    page->text.failed |= spaced.failed;
    buffer_add(&page->text, spaced.size ? " " : "");
    add_cut(&page->text, &spaced, room);
    buffer_add(&page->text, "\n");
}

static void add_lines(const struct listing *listing)
{
    struct buffer *out = &listing->page->text;
    size_t next = 0;
    bool any = false;
    for (size_t number = 1; number < listing->lines.count; number++) {
        const json_t *row = json_array_get(listing->rows, next);
        bool has_row = number_of(row) == number;
        next += has_row;
        if (!listing->lines.items[number].shown)
            continue;
        if (any && !listing->lines.items[number - 1].shown)
            buffer_add(out, "\n");
        any = true;
        size_t margin = add_margin(listing, has_row ? row : NULL, number);
        add_source(listing, listing->lines.items[number].text, margin);
    }
    /* What lies past the end of the source, or all if there is none. */
    for (const json_t *row; (row = json_array_get(listing->rows, next)); next++) {
        size_t margin = add_margin(listing, row, number_of(row));
        AUTO_FREE char *function = strdup(field_text(row, "function"));
        out->failed |= !function;
        add_source(listing, function, margin);
    }
}

void listing_add(struct page *page, const json_t *file, struct buffer *source, const json_t *answer,
                 bool whole_functions)
{
    const json_t *rows = json_object_get(file, "lines");
    struct listing listing = {
        .page = page,
        .rows = rows,
        .unit = field_unit(answer),
        .whole = field_whole(answer),
        .calls_width = column_width(rows, "calls", strlen("calls")),
        .executions_width = column_width(rows, "executions", strlen("runs")),
        .number_width = column_width(rows, "line", strlen("line")) + 1,
    };
    if (source)
        split_lines(&listing, source);
    choose_lines(&listing, whole_functions);
    add_titles(&listing);
    add_lines(&listing);
    ARRAY_FREE(&listing.lines);
}
