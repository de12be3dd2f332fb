/* Prints the parts of a report in turn, and the names in them. */
#include "lib/report/print/print.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/base/text.h"

void report_list_rows(struct report *report, struct row_list *list, row_filter *filter,
                      int (*compare)(const void *, const void *))
{
    ARRAY_EACH (row, &report->rows)
        if (!filter || filter(report, row))
            report->failed |= !ARRAY_PUSH(&list->rows, row);
    ARRAY_SORT(&list->rows, compare);
}

int report_compare_names(const void *left, const void *right)
{
    int order = strcmp(row_at(left)->symbol, row_at(right)->symbol);
    return order ? order : COMPARE(row_at(left), row_at(right));
}

bool report_is_listed(const struct report *report, const struct report_row *row)
{
    return !report_is_cycle(report, row) &&
           (row->calls || row->self > 0 || report->options->unused);
}

void report_print_file(const struct report *report, const char *file, struct buffer *out)
{
    const char *slash = strrchr(file, '/');
    text_add_safe(out, slash && !report->options->full_paths ? slash + 1 : file);
}

void report_print_name(const struct report *report, const struct report_row *row,
                       struct buffer *out)
{
    const struct report_options *options = report->options;
    text_add_safe(out, options->mangled ? row->symbol : row->name);
    if (!*row->file || !(options->by_line || options->file_names))
        return;
    buffer_add(out, " (");
    report_print_file(report, row->file, out);
    buffer_printf(out, ":%" PRIu32, row->line);
    if (options->by_line)
        buffer_printf(out, " @ %" PRIx64, row->address);
    buffer_add(out, ")");
}

struct index_label report_index_label(const struct report_row *row)
{
    struct index_label label;
    (void)snprintf(label.text, sizeof label.text, row->shown ? "[%" PRIu32 "]" : "(%" PRIu32 ")",
                   row->index);
    return label;
}

bool report_print(struct report *report, struct buffer *out, struct error *error)
{
    static void (*const printers[])(struct report *, struct buffer *) = {
        [PART_FLAT] = report_print_flat,
        [PART_GRAPH] = report_print_graph,
        [PART_COUNTS] = report_print_counts,
        [PART_SOURCE] = report_print_source,
    };
    size_t start = out->size;
    for (size_t part = 0; part < LENGTH_OF(printers) && !report->failed; part++) {
        if (!report->options->prints[part])
            continue;
        if (out->size > start)
            buffer_add(out, "\f\n");
        printers[part](report, out);
    }
    return !(report->failed || out->failed) || error_no_memory(error);
}
