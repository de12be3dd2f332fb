/* gprofctl annotate: source with time, calls and executions beside each line. */
#include <unistd.h>

#include "client/base/output.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "client/render/annotation_text.h"

static bool run_annotate(struct invocation *invocation, struct error *error)
{
    const char *function = option_value(invocation, "function");
    AUTO_ARRAY ARRAY(const char *) folders = {0};
    ARRAY_EACH (given, &invocation->options)
        if (option_is(given->option, "source-dir") && !ARRAY_PUSH(&folders, given->value))
            return error_no_memory(error);
    AUTO_PAGE struct page page = {0};
    if (!request_text(invocation, "function", "function", error) ||
        !page_begin(&page, invocation, STDOUT_FILENO, 0, error))
        return false;

    json_auto_t *answer = query_answer(invocation, "annotate", error);
    if (!answer)
        return false;
    if (invocation->json)
        return output_json(answer, error);
    page_add_summary(&page, answer);
    lay_out_annotation(&page, answer, (struct source_folders){folders.items, folders.count},
                       function);
    return page_print(&page, error);
}

static const struct command_option options[] = {
    {"function", 0, "NAME", "show only the functions with this name or glob, each whole"},
    {"source-dir", 0, "DIR", "look for source files under DIR first; may be repeated"},
    {0},
};

const struct command annotate_command = {
    .name = "annotate",
    .usage = "[TARGET] [SELECTION] [--function NAME] [--source-dir DIR] [--json]",
    .summary = "show source with the time on each line",
    .description = "Shows the source of code built with -g, busiest file first. Beside each line "
                   "are its own time, and its total with all that it calls. A function's first "
                   "line has its calls, if they are counted. With -fsanitize-coverage=trace-pc, "
                   "each line also has the times that it ran.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_JSON,
    .run = run_annotate,
};
