/* The printers of a report's parts, and what they share. Scripts parse this layout by column. */
#ifndef LIB_REPORT_PRINT_PRINT_H
#define LIB_REPORT_PRINT_PRINT_H

#include "lib/report/report.h"

/* Rows in the order that they are printed. */
struct row_list {
    ARRAY(struct report_row *) rows;
};

/* Running out of memory fails the buffer. */
void report_print_flat(struct report *report, struct buffer *out);
void report_print_graph(struct report *report, struct buffer *out);
void report_print_index(struct report *report, struct buffer *out);
void report_print_counts(struct report *report, struct buffer *out);
void report_print_source(struct report *report, struct buffer *out);

void report_explain_flat(const struct report *report, struct buffer *out);
void report_explain_graph(const struct report *report, struct buffer *out);

typedef bool row_filter(const struct report *report, const struct report_row *row);

/* Fills an empty list with the rows that pass, sorted by a comparison of pointers to them. */
void report_list_rows(struct report *report, struct row_list *list, row_filter *filter,
                      int (*compare)(const void *, const void *));

static inline const struct report_row *row_at(const void *item)
{
    return *(struct report_row *const *)item;
}

/* By symbol, and then by position. */
int report_compare_names(const void *left, const void *right);

/* Whether it has time or calls, or unused functions were asked for. */
bool report_is_listed(const struct report *report, const struct report_row *row);

/* With its file and line when the options say so. */
void report_print_name(const struct report *report, const struct report_row *row,
                       struct buffer *out);
void report_print_file(const struct report *report, const char *file, struct buffer *out);

/* [3], or (3) for a row that has no entry in the graph. */
struct index_label {
    char text[16];
};
struct index_label report_index_label(const struct report_row *row);

static inline size_t report_cycle_number(const struct report *report, const struct report_row *row)
{
    return row->group - report->first_cycle + 1;
}

#endif
