/* Finds the cycles of the call graph, by Tarjan's method, with a stack that is not the thread's. */
#include "lib/base/cleanup.h"
#include "lib/report/report.h"

struct visit {
    uint32_t number; /* in order of discovery, from 1 */
    uint32_t lowest; /* the lowest number of an open row that it reaches */
    uint32_t came_from;
    uint32_t next_arc;
    bool open; /* found, and not yet given to a group */
};

struct search {
    struct report *report;
    struct visit *visits;
    uint32_t *open;
    size_t open_count;
    uint32_t found;
};

static void discover(struct search *search, uint32_t row, uint32_t came_from)
{
    search->found++;
    search->visits[row] = (struct visit){search->found, search->found, came_from,
                                         search->report->rows.items[row].first_callee, true};
    search->open[search->open_count++] = row;
}

/* Chains the open rows from `head` on, in the order that they were found. */
static void close_group(struct search *search, uint32_t head)
{
    struct report *report = search->report;
    for (uint32_t member = NO_ID; member != head;) {
        uint32_t next = member;
        member = search->open[--search->open_count];
        search->visits[member].open = false;
        report->rows.items[member].group = head;
        report->rows.items[member].next_member = next;
        report->callees_first.items[report->callees_first.count++] = member;
    }
}

static void lower(struct visit *visit, uint32_t number)
{
    if (number < visit->lowest)
        visit->lowest = number;
}

static void search_from(struct search *search, uint32_t row)
{
    discover(search, row, NO_ID);
    while (row != NO_ID) {
        struct visit *visit = &search->visits[row];
        if (visit->next_arc == NO_ID) {
            if (visit->lowest == visit->number)
                close_group(search, row);
            row = visit->came_from;
            if (row != NO_ID)
                lower(&search->visits[row], visit->lowest);
            continue;
        }
        const struct report_arc *arc = &search->report->arcs.items[visit->next_arc];
        const struct visit *callee = &search->visits[arc->key.callee];
        visit->next_arc = arc->next_callee;
        if (!callee->number) {
            discover(search, arc->key.callee, row);
            row = arc->key.callee;
        } else if (callee->open) {
            lower(visit, callee->number);
        }
    }
}

static void add_cycle(struct report *report, uint32_t head)
{
    uint32_t cycle =
        report_add_row(report, (struct report_row){.name = "", .symbol = "", .file = ""});
    if (cycle == NO_ID)
        return;
    struct report_row *rows = report->rows.items;
    rows[cycle].next_member = head;
    rows[cycle].entry = true;
    for (uint32_t member = head; member != NO_ID; member = rows[member].next_member)
        rows[member].group = cycle;
}

static void count_cycle_calls(struct report *report)
{
    ARRAY_EACH (arc, &report->arcs) {
        struct report_row *group = &report->rows.items[report->rows.items[arc->key.callee].group];
        if (report_is_cycle(report, group) && arc->key.caller != arc->key.callee)
            *(report_is_internal(report, arc) ? &group->recursive_calls : &group->calls) +=
                arc->count;
    }
}

void report_find_cycles(struct report *report)
{
    size_t count = report->first_cycle = report->rows.count;
    AUTO_FREE struct visit *visits = calloc(count + 1, sizeof *visits);
    AUTO_FREE uint32_t *open = calloc(count + 1, sizeof *open);
    if (!visits || !open || !ARRAY_RESERVE(&report->callees_first, count)) {
        report->failed = true;
        return;
    }
    struct search search = {.report = report, .visits = visits, .open = open};
    for (uint32_t row = 0; row < count; row++)
        if (!visits[row].number)
            search_from(&search, row);
    for (uint32_t row = 0; row < count; row++)
        if (report->rows.items[row].group == row && report->rows.items[row].next_member != NO_ID)
            add_cycle(report, row);
    count_cycle_calls(report);
}
