/* Estimates inclusive times without stacks, as in Graham, Kessler and McKusick's paper on gprof:
 * every call of a function is taken to cost the same, and a cycle is treated as one function. */
#include "lib/report/report.h"

static uint32_t first_member(const struct report *report, const struct report_row *group)
{
    return report_is_cycle(report, group) ? group->next_member : group->group;
}

/* A function or cycle is shown if a caller is, and counts in the proportion that its callers do. */
static void inherit(const struct report *report, struct report_row *group)
{
    const struct report_row *rows = report->rows.items;
    for (uint32_t id = first_member(report, group); id != NO_ID; id = rows[id].next_member) {
        for (uint32_t next = rows[id].first_caller; next != NO_ID;) {
            const struct report_arc *arc = &report->arcs.items[next];
            const struct report_row *caller = &rows[arc->key.caller];
            next = arc->next_caller;
            if (report_is_internal(report, arc))
                continue;
            group->shown |= caller->shown;
            if (group->calls)
                group->share += caller->share * ((double)arc->count / (double)group->calls);
        }
    }
}

static bool is_barred(const struct report_row *row, enum report_part part)
{
    return row->barred & ~row->named & 1U << part;
}

void report_choose_graph(struct report *report)
{
    uint32_t previous = NO_ID;
    for (size_t i = report->callees_first.count; i-- > 0;) {
        struct report_row *row = &report->rows.items[report->callees_first.items[i]];
        struct report_row *group = &report->rows.items[row->group];
        if (row->group != previous)
            inherit(report, group);
        previous = row->group;

        row->shown =
            group->shown ? !is_barred(row, PART_GRAPH) : report_wants(report, row, PART_GRAPH);
        if (group->share == 0)
            row->share = report_wants(report, row, PART_TIME) ? 1 : 0;
        else
            row->share = is_barred(row, PART_TIME) ? 0 : group->share;
    }
}

static void take_from_callees(struct report *report, struct report_row *row)
{
    struct report_row *rows = report->rows.items, *group = &rows[row->group];
    for (uint32_t next = row->first_callee; next != NO_ID;) {
        struct report_arc *arc = &report->arcs.items[next];
        const struct report_row *callee = &rows[rows[arc->key.callee].group];
        next = arc->next_callee;
        if (!arc->count || !callee->calls || callee == group || rows[arc->key.callee].share == 0)
            continue;

        double part = (double)arc->count / (double)callee->calls;
        double self = callee->self * part, children = callee->children * part;
        arc->self = self * row->share;
        arc->children = children * row->share;
        row->children += self + children;
        row->graph_children += (self + children) * row->share;
        if (group != row) {
            group->children += self + children;
            group->graph_children += (self + children) * row->share;
        }
    }
}

void report_propagate(struct report *report)
{
    ARRAY_EACH (id, &report->callees_first) {
        struct report_row *row = &report->rows.items[*id], *group = &report->rows.items[row->group];
        if (row->share == 0)
            continue;
        row->graph_self = row->self * row->share;

        if (group != row) {
            group->self += row->self;
            group->graph_self = group->self * group->share;
        }
        take_from_callees(report, row);
    }
    for (size_t i = report->callees_first.count; i-- > 0;)
        report->graph_total += report->rows.items[report->callees_first.items[i]].graph_self;
}
