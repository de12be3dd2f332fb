/* Prints the call graph: an entry for each function, with its callers above and callees below. */
#include <inttypes.h>

#include "lib/report/print/print.h"

enum direction { CALLERS, CALLEES };

/* One line above or below an entry's own. */
struct relative {
    const struct report_arc *arc;
    enum { ITSELF, SAME_CYCLE, OTHER } kind;
    int sign; /* callers are listed with the largest last, and callees with it first */
};

/* Equal members keep the order in which the cycle was found. */
struct member {
    const struct report_row *row;
    size_t position;
};

static double total_of(const struct report_row *row)
{
    return row->graph_self + row->graph_children;
}

/* Among equals a cycle comes first, and the implementation's reserved names come last. */
static int rank_of(const struct report_row *row)
{
    if (!*row->symbol)
        return 0;
    return *row->symbol == '_' ? 2 : 1;
}

static int compare_entries(const void *left, const void *right)
{
    const struct report_row *a = row_at(left), *b = row_at(right);
    int order = COMPARE(total_of(b), total_of(a));
    if (!order)
        order = COMPARE(rank_of(a), rank_of(b));
    if (!order && *a->symbol)
        order = COMPARE(b->calls, a->calls);
    return order ? order : report_compare_names(left, right);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *first = left, *second = right;
    const struct report_row *a = first->row, *b = second->row;
    int order = COMPARE(total_of(b), total_of(a));
    if (!order)
        order = COMPARE(b->calls + b->recursive_calls, a->calls + a->recursive_calls);
    return order ? order : COMPARE(first->position, second->position);
}

static int compare_relatives(const void *left, const void *right)
{
    const struct relative *a = left, *b = right;
    int order = COMPARE(a->kind, b->kind);
    if (!order)
        order = COMPARE(a->arc->self + a->arc->children, b->arc->self + b->arc->children);
    if (!order)
        order = COMPARE(a->arc->count, b->arc->count);
    return order ? order * a->sign : COMPARE(a->arc, b->arc);
}

static void print_reference(const struct report *report, const struct report_row *row,
                            struct buffer *out)
{
    size_t cycle = report_cycle_number(report, row);
    if (report_is_cycle(report, row)) {
        buffer_printf(out, "<cycle %zu as a whole>", cycle);
    } else {
        report_print_name(report, row, out);
        if (row->group >= report->first_cycle)
            buffer_printf(out, " <cycle %zu>", cycle);
    }
    buffer_printf(out, " %s\n", report_index_label(row).text);
}

static void print_times(const struct report *report, double self, double children,
                        struct buffer *out)
{
    buffer_printf(out, " %7.2f %7.2f", self / report->ticks_per_second,
                  children / report->ticks_per_second);
}

static void print_called(const struct report_row *row, bool even_if_none, struct buffer *out)
{
    if (row->recursive_calls)
        buffer_printf(out, " %7" PRIu64 "+%-7" PRIu64, row->calls, row->recursive_calls);
    else if (row->calls || even_if_none)
        buffer_printf(out, " %7" PRIu64 " %7s", row->calls, "");
    else
        buffer_repeat(out, ' ', 16);
}

/* Stacks give a time to calls within a cycle too, which propagation cannot. */
static void print_relative(const struct report *report, const struct relative *relative,
                           enum direction direction, struct buffer *out)
{
    const struct report_arc *arc = relative->arc;
    const struct report_row *rows = report->rows.items, *callee = &rows[arc->key.callee];
    buffer_repeat(out, ' ', 12);
    if (relative->kind == OTHER || (relative->kind == SAME_CYCLE && report->measured)) {
        print_times(report, arc->self, arc->children, out);
        buffer_printf(out, " %7" PRIu64 "/%-7" PRIu64, arc->count,
                      report->measured ? callee->calls : rows[callee->group].calls);
    } else {
        buffer_printf(out, "%16s %7" PRIu64 " %7s", "", arc->count, "");
    }
    buffer_repeat(out, ' ', 5);
    print_reference(report, direction == CALLERS ? &rows[arc->key.caller] : callee, out);
}

static void print_relatives(struct report *report, const struct report_row *row,
                            enum direction direction, struct buffer *out)
{
    AUTO_ARRAY ARRAY(struct relative) relatives = {0};
    for (uint32_t next = direction == CALLERS ? row->first_caller : row->first_callee;
         next != NO_ID;) {
        const struct report_arc *arc = &report->arcs.items[next];
        struct relative relative = {arc, OTHER, direction == CALLERS ? 1 : -1};
        if (report_is_internal(report, arc))
            relative.kind = arc->key.caller == arc->key.callee ? ITSELF : SAME_CYCLE;
        report->failed |= !ARRAY_PUSH(&relatives, relative);
        next = direction == CALLERS ? arc->next_caller : arc->next_callee;
    }
    ARRAY_SORT(&relatives, compare_relatives);
    ARRAY_EACH (relative, &relatives)
        print_relative(report, relative, direction, out);
}

static void print_members(struct report *report, const struct report_row *cycle, struct buffer *out)
{
    AUTO_ARRAY ARRAY(struct member) members = {0};
    struct report_row *rows = report->rows.items;
    for (uint32_t id = cycle->next_member; id != NO_ID; id = rows[id].next_member)
        report->failed |= !ARRAY_PUSH(&members, (struct member){&rows[id], members.count});
    ARRAY_SORT(&members, compare_members);
    ARRAY_EACH (member, &members) {
        buffer_repeat(out, ' ', 12);
        print_times(report, member->row->graph_self, member->row->graph_children, out);
        print_called(member->row, true, out);
        buffer_repeat(out, ' ', 5);
        print_reference(report, member->row, out);
    }
}

static void print_entry(struct report *report, const struct report_row *row, struct buffer *out)
{
    bool cycle = report_is_cycle(report, row);
    if (!cycle && row->first_caller == NO_ID)
        buffer_printf(out, "%49s<spontaneous>\n", "");
    print_relatives(report, row, CALLERS, out);

    buffer_printf(out, "%-6s %5.1f", report_index_label(row).text,
                  report->graph_total > 0 ? 100 * total_of(row) / report->graph_total : 0);
    print_times(report, row->graph_self, row->graph_children, out);
    print_called(row, cycle, out);
    buffer_add(out, " ");
    print_reference(report, row, out);

    if (cycle)
        print_members(report, row, out);
    print_relatives(report, row, CALLEES, out);
    buffer_repeat(out, '-', 47);
    buffer_add(out, "\n");
}

static bool has_entry(const struct report *report, const struct report_row *row)
{
    if (!row->shown)
        return false;
    if (report->measured && (row->first_caller != NO_ID || row->first_callee != NO_ID))
        return true;
    return row->entry &&
           (report->options->unused || row->calls || row->recursive_calls || total_of(row) > 0);
}

/* The sentence on callers stands where gprof has a blank line, so that no other line moves. */
static void print_heading(const struct report *report, struct buffer *out)
{
    buffer_add(out, report->options->brief ? "\t\t\tCall graph\n\n"
                                           : "\t\t     Call graph (explanation follows)\n\n");
    buffer_add(out,
               report->measured
                   ? "Each caller's share of time is measured from stacks.\n"
                   : "Each caller's share of time is an estimate, propagated by call counts.\n");
    buffer_printf(out, "granularity: each sample hit covers %" PRIu64 " byte(s)",
                  report->bin_bytes);
    double seconds = report->graph_total / report->ticks_per_second;
    if (seconds > 0)
        buffer_printf(out, " for %.2f%% of %.2f seconds\n\n",
                      100 * report->sample_seconds / seconds, seconds);
    else
        buffer_printf(out, " no time propagated%s\n\n",
                      report->sampled ? "" : ": too short to be sampled");
    buffer_add(out, "index % time    self  children    called     name\n");
}

void report_print_graph(struct report *report, struct buffer *out)
{
    AUTO_ARRAY struct row_list list = {0};
    report_list_rows(report, &list, NULL, compare_entries);
    uint32_t index = 0;
    ARRAY_EACH (row, &list.rows)
        (*row)->index = ++index;

    print_heading(report, out);
    ARRAY_EACH (row, &list.rows)
        if (has_entry(report, *row))
            print_entry(report, *row, out);
    if (!report->options->brief)
        report_explain_graph(report, out);
    report_print_index(report, out);
}
