/* Builds up a report's rows and arcs. */
#include "lib/report/report.h"

#include <stdarg.h>
#include <stdio.h>

const char *report_text(struct report *report, const char *text)
{
    uint32_t id = pool_intern(&report->texts, text, strlen(text));
    report->failed |= id == NO_ID;
    return id == NO_ID ? "" : report->texts.entries.items[id].bytes;
}

uint32_t report_add_row(struct report *report, struct report_row row)
{
    uint32_t id = (uint32_t)report->rows.count;
    row.name = report_text(report, row.name);
    row.symbol = report_text(report, row.symbol);
    row.file = report_text(report, row.file);
    row.first_caller = row.first_callee = row.next_member = NO_ID;
    row.group = id;
    if (ARRAY_PUSH(&report->rows, row))
        return id;
    report->failed = true;
    return NO_ID;
}

struct report_arc *report_add_calls(struct report *report, uint32_t caller, uint32_t callee,
                                    uint64_t count)
{
    struct report_row *from = &report->rows.items[caller], *to = &report->rows.items[callee];
    struct report_arc_key key = {caller, callee};
    size_t known = report->arcs.count;
    struct report_arc *arc = TABLE_INTERN(&report->arcs, &key);
    if (!arc) {
        report->failed = true;
        return NULL;
    }
    if (report->arcs.count > known) {
        arc->next_callee = from->first_callee;
        arc->next_caller = to->first_caller;
        from->first_callee = to->first_caller = (uint32_t)known;
    }
    arc->count += count;
    *(caller == callee ? &to->recursive_calls : &to->calls) += count;
    return arc;
}

void report_note(struct report *report, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    const char *note = report_text(report, text);
    ARRAY_EACH (known, &report->notes)
        if (*known == note)
            return;
    report->failed |= !ARRAY_PUSH(&report->notes, note);
}

void report_free(struct report *report)
{
    pool_free(&report->texts);
    ARRAY_FREE(&report->rows);
    table_free(&report->arcs);
    ARRAY_FREE(&report->blocks);
    ARRAY_FREE(&report->callees_first);
    ARRAY_FREE(&report->notes);
}
