/* Prints execution counts, as a list or beside the source. */
#include <inttypes.h>

#include "lib/base/text.h"
#include "lib/report/print/print.h"
#include "lib/symbols/source_file.h"

enum { MARGIN = 16 };

/* A place in the source. One that is not `counted` has code, of which nothing more is known. */
struct mark {
    const struct report_row *row;
    const char *file;
    uint32_t line;
    uint64_t address;
    uint64_t count;
    bool counted;
    bool block;
};

struct marks {
    ARRAY(struct mark) list;
};

static int compare_places(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    int order = strcmp(a->file, b->file);
    if (!order)
        order = COMPARE(a->line, b->line);
    return order ? order : COMPARE(a->address, b->address);
}

static int compare_counts(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->line, b->line);
}

static void collect_marks(struct report *report, enum report_part part, struct marks *marks)
{
    for (size_t id = 0; id < report->first_cycle; id++) {
        const struct report_row *row = &report->rows.items[id];
        struct mark mark = {.row = row,
                            .file = row->file,
                            .line = row->line,
                            .address = row->address,
                            .count = row->calls,
                            .counted = row->entry};
        if (row->counted && report_wants(report, row, part))
            report->failed |= !ARRAY_PUSH(&marks->list, mark);
    }
    ARRAY_EACH (block, &report->blocks) {
        const struct report_row *row = &report->rows.items[block->row];
        struct mark mark = {row,          block->file, block->line, block->address,
                            block->count, true,        true};
        if (report_wants(report, row, part))
            report->failed |= !ARRAY_PUSH(&marks->list, mark);
    }
    ARRAY_SORT(&marks->list, compare_places);
}

void report_print_counts(struct report *report, struct buffer *out)
{
    AUTO_ARRAY struct marks marks = {0};
    collect_marks(report, PART_COUNTS, &marks);
    ARRAY_EACH (mark, &marks.list) {
        if (!mark->count && !report->options->unused)
            continue;
        text_add_safe(out, *mark->file ? mark->file : "<unknown>");
        buffer_printf(out, ":%" PRIu32 ": (", mark->line);
        text_add_safe(out, mark->row->symbol);
        buffer_printf(out, ":0x%" PRIx64 ") %" PRIu64 " executions\n", mark->address, mark->count);
    }
}

/* Takes one file's marks from `next` on, and leaves one for each line. Functions that start on the
 * same line add up, and a line ran as often as its busiest block. */
static size_t merge_lines(const struct marks *marks, size_t next, struct marks *lines, bool *failed)
{
    const char *file = marks->list.items[next].file;
    for (; next < marks->list.count && marks->list.items[next].file == file; next++) {
        const struct mark *mark = &marks->list.items[next];
        size_t count = lines->list.count;
        if (!count || lines->list.items[count - 1].line != mark->line) {
            *failed |= mark->line && !ARRAY_PUSH(&lines->list, *mark);
            continue;
        }
        struct mark *last = &lines->list.items[count - 1];
        if (!mark->block && !last->block)
            last->count += mark->count;
        else if (mark->count > last->count)
            last->count = mark->count;
        last->counted |= mark->counted;
        last->block |= mark->block;
    }
    return next;
}

static void print_margin(const struct report *report, const struct mark *mark, struct buffer *out)
{
    if (!mark || !mark->counted)
        buffer_repeat(out, ' ', MARGIN);
    else if (mark->count < report->options->min_count)
        buffer_printf(out, "%12s -> ", "#####");
    else
        buffer_printf(out, "%12" PRIu64 " -> ", mark->count);
}

/* Tabs are kept, and so is nothing else that could steer a terminal. */
static void print_source_line(char *line, struct buffer *out)
{
    size_t length = strlen(line);
    if (length && line[length - 1] == '\r')
        line[length - 1] = '\0';
    while (line) {
        text_add_safe(out, strsep(&line, "\t"));
        buffer_add(out, line ? "\t" : "\n");
    }
}

static void print_listing(const struct report *report, const struct marks *lines,
                          struct buffer *text, struct buffer *out)
{
    size_t next = 0;
    char *rest = text->data;
    for (uint32_t number = 1; rest && *rest; number++) {
        bool marked = next < lines->list.count && lines->list.items[next].line == number;
        print_margin(report, marked ? &lines->list.items[next++] : NULL, out);
        print_source_line(strsep(&rest, "\n"), out);
    }
}

static void print_summary(const struct report *report, struct marks *lines, struct buffer *out)
{
    uint64_t top = report->options->top_lines, executions = 0;
    size_t executed = 0;
    ARRAY_SORT(&lines->list, compare_counts);
    if (top)
        buffer_printf(out, "\n\nTop %" PRIu64 " Lines:\n\n     Line      Count\n\n", top);
    ARRAY_EACH (line, &lines->list) {
        executions += line->count;
        if (line->count && executed++ < top)
            buffer_printf(out, "%9" PRIu32 " %10" PRIu64 "\n", line->line, line->count);
    }
    double count = (double)lines->list.count;
    buffer_printf(out,
                  "\nExecution Summary:\n\n"
                  "%9zu   Executable lines in this file\n"
                  "%9zu   Lines executed\n"
                  "%9.2f   Percent of the file executed\n\n"
                  "%9" PRIu64 "   Total number of line executions\n"
                  "%9.2f   Average executions per line\n",
                  lines->list.count, executed, 100 * (double)executed / count, executions,
                  (double)executions / count);
}

void report_print_source(struct report *report, struct buffer *out)
{
    AUTO_ARRAY struct marks marks = {0};
    collect_marks(report, PART_SOURCE, &marks);
    struct source_folders folders = {report->options->source_paths.items,
                                     report->options->source_paths.count};
    size_t start = out->size, files = 0;
    for (size_t next = 0; next < marks.list.count;) {
        AUTO_ARRAY struct marks lines = {0};
        AUTO_BUFFER struct buffer text = {0};
        const char *file = marks.list.items[next].file;
        next = merge_lines(&marks, next, &lines, &report->failed);
        if (!*file || !lines.list.count)
            continue;
        files++;
        if (!source_file_read(&text, file, folders, NULL)) {
            report_note(report, "Cannot read the source file %s. Name its folder with -I.", file);
            continue;
        }
        buffer_add(out, out->size > start ? "\n\f\n*** File " : "*** File ");
        text_add_safe(out, file);
        buffer_add(out, ":\n");
        print_listing(report, &lines, &text, out);
        print_summary(report, &lines, out);
    }
    if (!files)
        report_note(report, "There is no source to annotate with counts: build with -g and -pg.");
}
