/* gprofctl time: switches the timing of calls in a live run. */
#include <unistd.h>

#include "client/base/output.h"
#include "client/commands/control/change.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "client/render/page.h"

enum { MOST_NAMED = 8 };

static bool say_what_is_timed(const struct invocation *invocation, const json_t *answer,
                              struct error *error)
{
    const json_t *functions = json_object_get(answer, "functions");
    size_t count = json_array_size(functions);
    AUTO_BUFFER struct buffer names = {0};
    AUTO_PAGE struct page page = {0};
    for (size_t i = 0; i < count && i < MOST_NAMED; i++)
        buffer_printf(&names, "%s%.200s", i ? ", " : "",
                      field_text(json_array_get(functions, i), "name"));
    if (count > MOST_NAMED)
        buffer_printf(&names, " and %zu more", count - MOST_NAMED);
    if (!page_begin(&page, invocation, STDOUT_FILENO, 0, error))
        return false;
    if (count)
        page_say(&page, "", "Timing %s. See the calls with `gprofctl latency`.",
                 buffer_text(&names));
    return page_print(&page, error);
}

static bool run_time(struct invocation *invocation, struct error *error)
{
    bool on;
    if (!change_read_switch(invocation, &on, error) ||
        !request_texts(invocation, "functions", "functions", error) ||
        !request_text(invocation, "module", "module", error))
        return false;
    json_auto_t *answer = query_daemon(invocation, "time", error);
    if (!answer)
        return false;
    if (invocation->json)
        return output_json(answer, error);
    output_notes(answer);
    return say_what_is_timed(invocation, answer, error);
}

static const struct command_option options[] = {
    {"functions", 0, "GLOB", "the functions that match; may be repeated"},
    {"module", 0, "GLOB", "look only in the modules with this file name or path"},
    {0},
};

const struct command time_command = {
    .name = "time",
    .usage = "on|off [TARGET] [--functions GLOB]... [--module GLOB] [--json]",
    .summary = "switch the timing of every call of some functions",
    .description = "Times every call of the functions that match, by patching the live process, "
                   "which needs no special build. They are sought in the executable, and failing "
                   "that in its libraries. `time on` adds to what is timed. `time off` stops all "
                   "timing, or that of the functions given. It works on x86-64 only.",
    .options = options,
    .flags = TAKES_JSON,
    .min_operands = 1,
    .max_operands = 2,
    .run = run_time,
};
