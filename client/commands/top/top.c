/* gprofctl top: what a program is doing now, refreshed in place or printed frame after frame. */
#include <limits.h>

#include "client/base/output.h"
#include "client/commands/top/screen.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "client/render/report_fields.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/quantity.h"

enum { WINDOW_SECONDS = 5, PLAIN_ROWS = 20, PLAIN_WIDTH = 100 };

static bool read_pace(const struct invocation *invocation, struct top_pace *pace,
                      struct error *error)
{
    const char *interval = option_value(invocation, "interval");
    *pace = (struct top_pace){.interval_ns = SECOND};
    if (interval && !duration_parse(interval, &pace->interval_ns, error))
        return false;
    if (pace->interval_ns < SECOND / 10)
        return error_set(error, ERROR_USAGE, "--interval %s is too short; the least is 100ms",
                         interval);
    return option_integer(invocation, "frames", 1, INT_MAX, &pace->frames, error);
}

static void set_up_view(const struct invocation *invocation, struct view *view)
{
    static const char *const sorts[] = {"self", "total", "calls", "name"};
    const char *sort = option_value(invocation, "sort"),
               *filter = option_value(invocation, "filter");
    for (unsigned i = 0; sort && i < LENGTH_OF(sorts); i++)
        if (!strcasecmp(sort, sorts[i]))
            view->sort = i;
    buffer_add(&view->filter, filter ? filter : "");
    view->page = option_given(invocation, "threads") ? PAGE_THREADS : PAGE_FUNCTIONS;
}

static bool ask(const struct invocation *invocation, struct view *view, struct error *error)
{
    struct error problem = {0};
    json_t *answer = query_answer(invocation, view_question(view), &problem);
    view_set_answer(view, answer, &problem);
    return view_update(view) || error_no_memory(error);
}

static bool print_frame(const struct view *view, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t width = output_width(STDOUT_FILENO);
    width = width == UNLIMITED_WIDTH ? PLAIN_WIDTH : width;
    view_print_heading(view, width, &text);
    for (size_t i = 0; i < view->rows.count && i < PLAIN_ROWS; i++)
        view_print_row(view, &view->rows.items[i], width, &text);
    buffer_add(&text, "\n");
    return output_text(&text, error);
}

static bool print_frames(const struct invocation *invocation, struct view *view,
                         struct top_pace pace, struct error *error)
{
    while (print_frame(view, error)) {
        if (target_is_file(invocation->target) || (pace.frames && !--pace.frames))
            return true;
        nanosleep(&(struct timespec){pace.interval_ns / SECOND, pace.interval_ns % SECOND}, NULL);
        if (!ask(invocation, view, error))
            break;
    }
    return false;
}

static bool run(struct invocation *invocation, struct error *error)
{
    AUTO_VIEW struct view view = {0};
    struct top_pace pace;
    set_up_view(invocation, &view);
    if (!read_pace(invocation, &pace, error) ||
        (!request_window_key(invocation->request) && !target_is_file(invocation->target) &&
         !request_set(invocation, "last", json_integer(WINDOW_SECONDS), error)) ||
        !ask(invocation, &view, error))
        return false;
    if (!view.answer) {
        *error = view.problem;
        return false;
    }

    if (json_object_get(invocation->request, "for"))
        return print_frame(&view, error);

    /* Stay with this program when another starts, and leave a stopped daemon for its owner to
     * restart: one of ours would take the sockets first. */
    AUTO_FREE char *name = strdup(field_text(view.answer, "name"));
    if (!name || setenv("GPROFD_AUTOSTART", "0", true))
        return error_no_memory(error);
    struct invocation pinned = *invocation;
    if (!pinned.target && target_is_name(name))
        pinned.target = name;
    return screen_open() ? screen_run(&pinned, &view, pace, error)
                         : print_frames(&pinned, &view, pace, error);
}

const struct command top_command = {
    .name = "top",
    .usage = "[TARGET] [SELECTION]",
    .summary = "watch the busiest functions, live",
    .description = "Shows each function's share of the time and its calls per second, over the "
                   "last 5 seconds unless you give a window. The bottom line lists the keys. "
                   "Without a terminal it prints frames of plain text.",
    .options =
        (const struct command_option[]){
            {"interval", 'd', "DURATION", "the time between refreshes (default: 1s)"},
            {"frames", 'n', "N", "exit after this many"},
            {"sort", 0, "self|total|calls|name", "the column to sort by at first"},
            {"filter", 0, "TEXT", "show only names or modules that contain this"},
            {"threads", 0, NULL, "start with the list of threads"},
            {0},
        },
    .flags = TAKES_TARGET | TAKES_SELECTION,
    .run = run,
};
