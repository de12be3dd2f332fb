/* Prints the flat profile. */
#include <inttypes.h>

#include "lib/report/print/print.h"

struct unit {
    char prefix;
    double per_second;
};

/* The one that puts the costliest call between 1 and 1000. With no such call, gprof's is T. */
static struct unit choose_unit(const struct report *report)
{
    static const struct unit units[] = {
        {'T', 1e-12}, {'G', 1e-9}, {'M', 1e-6}, {'K', 1e-3}, {' ', 1},    {'m', 1e3},
        {'u', 1e6},   {'n', 1e9},  {'p', 1e12}, {'f', 1e15}, {'a', 1e18},
    };
    double costliest = 0;
    for (size_t id = 0; id < report->first_cycle; id++) {
        const struct report_row *row = &report->rows.items[id];
        if (row->calls && (row->self + row->children) / (double)row->calls > costliest)
            costliest = (row->self + row->children) / (double)row->calls;
    }
    costliest /= report->ticks_per_second;

    size_t chosen = 0;
    while (costliest > 0 && chosen + 1 < LENGTH_OF(units) &&
           costliest * units[chosen].per_second < 1)
        chosen++;
    return units[chosen];
}

static bool is_in_flat(const struct report *report, const struct report_row *row)
{
    return report_is_listed(report, row) && report_wants(report, row, PART_FLAT);
}

static int compare_self_times(const void *left, const void *right)
{
    const struct report_row *a = row_at(left), *b = row_at(right);
    int order = COMPARE(b->self, a->self);
    if (!order)
        order = COMPARE(b->calls, a->calls);
    return order ? order : report_compare_names(left, right);
}

static void print_heading(const struct report *report, struct unit unit, struct buffer *out)
{
    buffer_printf(out, "Flat profile:\n\nEach sample counts as %g seconds.\n",
                  report->sample_seconds);
    if (!report->sampled)
        buffer_printf(out, " no time accumulated: the run was too short to be sampled, or %s\n\n",
                      report->measured ? "only waited" : "only waited or ran in libraries");
    else if (report->flat_total <= 0)
        buffer_add(out, " no time accumulated\n\n");
    buffer_printf(out,
                  "  %%   cumulative   self              self     total           \n"
                  " time   seconds   seconds    calls  %cs/call  %cs/call  name    \n",
                  unit.prefix, unit.prefix);
}

void report_print_flat(struct report *report, struct buffer *out)
{
    AUTO_ARRAY struct row_list list = {0};
    report_list_rows(report, &list, is_in_flat, compare_self_times);
    struct unit unit = choose_unit(report);
    print_heading(report, unit, out);

    double rate = report->ticks_per_second, cumulative = 0;
    ARRAY_EACH (item, &list.rows) {
        const struct report_row *row = *item;
        double calls = (double)row->calls;
        cumulative += row->self;
        buffer_printf(out, "%6.2f %9.2f %8.2f",
                      report->flat_total > 0 ? 100 * row->self / report->flat_total : 0,
                      cumulative / rate, row->self / rate);
        if (row->calls && row->partly_counted)
            buffer_printf(out, " %8" PRIu64 " %8s %8s  ", row->calls, "", "");
        else if (row->calls)
            buffer_printf(out, " %8" PRIu64 " %8.2f %8.2f  ", row->calls,
                          unit.per_second * row->self / rate / calls,
                          unit.per_second * (row->self + row->children) / rate / calls);
        else
            buffer_printf(out, " %8s %8s %8s  ", "", "", "");
        report_print_name(report, row, out);
        buffer_add(out, "\n");
    }
    if (!report->options->brief)
        report_explain_flat(report, out);
}
