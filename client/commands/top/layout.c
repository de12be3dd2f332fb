/* Lays out top's heading and rows as text, for the screen and for plain frames alike. */
#include <stdio.h>

#include "client/commands/top/view.h"
#include "client/connection/connection.h"
#include "client/render/fit_name.h"
#include "client/render/report_fields.h"
#include "lib/base/text.h"

enum { FIGURE_WIDTH = 9, MODULE_WIDTH = 20, NARROWEST_NAME = 20, WIDEST_NAME = 90 };

/* Moves a line to the output, fitted to the width. */
static void finish_line(struct buffer *line, size_t width, struct buffer *out)
{
    while (line->size && line->data[line->size - 1] == ' ')
        buffer_truncate(line, line->size - 1);
    text_add_elided(out, buffer_text(line), width);
    buffer_add(out, "\n");
    out->failed |= line->failed;
    buffer_truncate(line, 0);
}

static void add_title(const struct view *view, struct buffer *line)
{
    double seconds = view_seconds(view);
    const struct metric *metric = field_metric(view->answer);
    double spent = field_number(view->answer, metric->unit->total_field);
    if (!view->answer) {
        buffer_add(line, "gprofctl top");
        return;
    }
    buffer_add(line, field_text(view->answer, "name"));
    if (field_is_true(view->answer, "paused"))
        buffer_add(line, " (paused)");
    if (metric->is_cpu_time)
        buffer_printf(line, ": %.0f%% CPU", seconds > 0 ? 100 * spent / seconds : 0);
    else if (metric->is_of_heap)
        buffer_printf(line, ": %s of %s", amount_phrase(metric->unit, spent).text, metric->title);
    else
        buffer_printf(line, ": %s of %.1f threads", metric->title,
                      seconds > 0 ? spent / seconds : 0);
    buffer_printf(line, " in the %s up to %s", duration_format((int64_t)(seconds * 1e9)).text,
                  time_format_local(field_time(view->answer, "to")).text);

    double samples = field_number(view->answer, "lost_samples");
    double calls = field_number(view->answer, "lost_calls");
    if (samples > 0 || calls > 0)
        buffer_printf(line, "; lost %.0f samples and %.0f calls", samples, calls);
}

static void add_status(const struct view *view, struct buffer *line)
{
    if (!strcmp(view->problem.code, ERROR_NO_DAEMON)) {
        buffer_add(line, "Waiting for gprofd to come back.");
        return;
    }
    if (*view->problem.code) {
        buffer_append(line, view->problem.message, strcspn(view->problem.message, "\n"));
        return;
    }
    if (view->thread.tid)
        buffer_printf(line, "Thread %" JSON_INTEGER_FORMAT " (%s). ", view->thread.tid,
                      buffer_text(&view->thread.name));
    if (view->page == PAGE_RELATIVES)
        buffer_printf(line,
                      view->answer && !view->rows.count ? "Nothing of %s in this window."
                                                        : "Callers and callees of %s.",
                      buffer_text(&view->subject.name));
    else if (view->page == PAGE_SOURCE)
        buffer_printf(line, "Source of %s.", buffer_text(&view->subject.name));
    else if (view->filter.size)
        buffer_printf(line, "Only names with \"%s\".", buffer_text(&view->filter));

    const char *note = json_string_value(json_array_get(json_object_get(view->answer, "notes"), 0));
    if (!line->size && note)
        buffer_add(line, note);
}

/* A narrow terminal gives up the module, and then the figures from the right. */
struct columns {
    size_t figures;
    size_t name;
    size_t module;
};

static struct columns fit_columns(size_t width)
{
    struct columns columns = {VIEW_FIGURES, 0, 0};
    while (columns.figures > 1 && width < columns.figures * FIGURE_WIDTH + 2 + NARROWEST_NAME)
        columns.figures--;
    size_t used = columns.figures * FIGURE_WIDTH + 2;
    columns.name = width > used ? width - used : 0;
    if (columns.name >= 2 + MODULE_WIDTH + NARROWEST_NAME + FIGURE_WIDTH) {
        columns.module = MODULE_WIDTH;
        columns.name -= 2 + MODULE_WIDTH;
    }
    if (columns.name > WIDEST_NAME)
        columns.name = WIDEST_NAME;
    return columns;
}

static void add_names(const char *name, const char *module, struct columns columns,
                      struct buffer *line)
{
    buffer_add(line, "  ");
    text_add_padded(line, name, columns.name);
    if (columns.module) {
        buffer_add(line, "  ");
        text_add_elided(line, module, columns.module);
    }
}

static bool shows_amounts(const struct view *view)
{
    return view->page != PAGE_THREADS && field_metric(view->answer)->is_of_heap;
}

static void add_column_titles(const struct view *view, size_t width, struct buffer *line)
{
    static const char *const function_titles[] = {"SELF%", "TOTAL%", "CALLS/S", "FUNCTION",
                                                  "MODULE"};
    static const char *const thread_titles[] = {"CPU%", "USER%", "SYSTEM%", "THREAD", "PROGRAM"};
    static const char *const heap_titles[] = {"SELF", "TOTAL", "CALLS/S", "FUNCTION", "MODULE"};
    const char *const *titles = view->page == PAGE_THREADS ? thread_titles
                                : shows_amounts(view)      ? heap_titles
                                                           : function_titles;
    struct columns columns = fit_columns(width);
    char title[16];
    for (size_t i = 0; i < columns.figures; i++) {
        (void)snprintf(title, sizeof title, "%s%s", view->sort == i ? "*" : "", titles[i]);
        buffer_printf(line, "%*s", FIGURE_WIDTH, title);
    }
    (void)snprintf(title, sizeof title, "%s%s", view->sort == SORT_BY_NAME ? "*" : "",
                   titles[SORT_BY_NAME]);
    add_names(title, titles[SORT_BY_NAME + 1], columns, line);
}

void view_print_heading(const struct view *view, size_t width, struct buffer *out)
{
    AUTO_BUFFER struct buffer line = {0};
    add_title(view, &line);
    finish_line(&line, width, out);
    add_status(view, &line);
    finish_line(&line, width, out);
    if (view->page != PAGE_SOURCE)
        add_column_titles(view, width, &line);
    finish_line(&line, width, out);
}

static void add_rate(double rate, struct buffer *line)
{
    if (rate >= 1e9)
        buffer_printf(line, "%*.2fG", FIGURE_WIDTH - 1, rate / 1e9);
    else if (rate >= 1e6)
        buffer_printf(line, "%*.1fM", FIGURE_WIDTH - 1, rate / 1e6);
    else
        buffer_printf(line, "%*.*f", FIGURE_WIDTH, rate > 0 && rate < 10, rate);
}

static void add_row_name(const struct view *view, const struct view_row *row, size_t width,
                         struct buffer *name)
{
    static const char *const roles[] = {
        [ROLE_CALLER] = "  from ", [ROLE_SUBJECT] = "", [ROLE_CALLEE] = "  calls "};
    buffer_add(name, roles[row->role]);
    if (view->page == PAGE_THREADS && row->tid)
        buffer_printf(name, "%" JSON_INTEGER_FORMAT " ", row->tid);
    if (view->page != PAGE_THREADS && name->size < width)
        fit_name(name, row->name, width - name->size);
    else
        buffer_add(name, row->name);
}

void view_print_row(const struct view *view, const struct view_row *row, size_t width,
                    struct buffer *out)
{
    AUTO_BUFFER struct buffer line = {0}, name = {0};
    if (view->page == PAGE_SOURCE) {
        buffer_add(&line, row->name);
        finish_line(&line, width, out);
        return;
    }
    struct columns columns = fit_columns(width);
    for (size_t i = 0; i < columns.figures; i++) {
        if (i < VIEW_FIGURES - 1 && shows_amounts(view))
            buffer_printf(&line, "%*s", FIGURE_WIDTH,
                          amount_number(field_unit(view->answer), row->figures[i]).text);
        else if (row->figures[i] < 0)
            buffer_repeat(&line, ' ', FIGURE_WIDTH);
        else if (i == VIEW_FIGURES - 1 && view->page != PAGE_THREADS)
            add_rate(row->figures[i], &line);
        else
            buffer_printf(&line, "%*.1f", FIGURE_WIDTH, row->figures[i]);
    }
    const char *slash = strrchr(row->module, '/');
    add_row_name(view, row, columns.name, &name);
    add_names(buffer_text(&name), slash ? slash + 1 : row->module, columns, &line);
    line.failed |= name.failed;
    finish_line(&line, width, out);
}
