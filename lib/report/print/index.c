/* Prints the call graph's index by name, in three columns. */
#include "lib/base/text.h"
#include "lib/report/print/print.h"

enum { COLUMNS = 3, LABEL_WIDTH = 5 };

static bool is_in_index(const struct report *report, const struct report_row *row)
{
    return report_is_cycle(report, row) || report_is_listed(report, row) ||
           (report->measured && row->graph_children > 0);
}

static int compare_with_cycles_last(const void *left, const void *right)
{
    int order = COMPARE(!*row_at(left)->symbol, !*row_at(right)->symbol);
    return order ? order : report_compare_names(left, right);
}

static void print_title(const struct report *report, const struct report_row *row,
                        struct buffer *out)
{
    if (report_is_cycle(report, row)) {
        buffer_printf(out, "<cycle %zu>", report_cycle_number(report, row));
        return;
    }
    report_print_name(report, row, out);
    if (row->local && *row->file && !report->options->by_line) {
        buffer_add(out, " (");
        report_print_file(report, row->file, out);
        buffer_add(out, ")");
    }
}

void report_print_index(struct report *report, struct buffer *out)
{
    AUTO_ARRAY struct row_list list = {0};
    report_list_rows(report, &list, is_in_index, compare_with_cycles_last);
    size_t lines = (list.rows.count + COLUMNS - 1) / COLUMNS;
    size_t width = (report->options->width - 1) / COLUMNS;

    buffer_add(out, "\f\nIndex by function name\n\n");
    for (size_t line = 0; line < lines; line++) {
        size_t used = 0; /* not counting the spaces around labels */
        for (size_t i = line, start = 0; i < list.rows.count; i += lines, start += width) {
            struct index_label label = report_index_label(list.rows.items[i]);
            used += strlen(label.text);
            if (used < start + LABEL_WIDTH) {
                buffer_repeat(out, ' ', start + LABEL_WIDTH - used);
                used = start + LABEL_WIDTH;
            }
            buffer_printf(out, " %s ", label.text);
            size_t before = out->size;
            print_title(report, list.rows.items[i], out);
            used += text_width(buffer_text(out) + before);
        }
        buffer_add(out, "\n");
    }
}
