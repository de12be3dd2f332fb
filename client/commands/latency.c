/* gprofctl latency: how long the calls of timed functions took. */
#include "client/options/selection_options.h"
#include "client/render/latency_text.h"
#include "lib/base/text.h"

enum { SCREENFUL = 25 };

static bool run_latency(struct invocation *invocation, struct error *error)
{
    const char *functions = option_value(invocation, "functions");
    bool times =
        option_given(invocation, "for") && (functions || option_given(invocation, "module"));
    if (option_given(invocation, "module") && !times)
        return error_set(
            error, ERROR_USAGE,
            "--module chooses what to time, so it needs --for. To leave timing on, use "
            "`gprofctl time on`");
    return request_text(invocation, "functions", "functions", error) &&
           request_text(invocation, "module", "module", error) &&
           (!times ||
            request_set(invocation, "time", text_to_json(functions ? functions : "*"), error)) &&
           page_show_answer(invocation, "latency", SCREENFUL, lay_out_latency, error);
}

static const struct command_option options[] = {
    {"functions", 0, "GLOB", "only these functions; with --for, also time them meanwhile"},
    {"module", 0, "GLOB", "with --for: look for them in the modules with this file name or path"},
    LIMIT_OPTION,
    {0},
};

const struct command latency_command = {
    .name = "latency",
    .usage = "[TARGET] [SELECTION] [--functions GLOB] [--module GLOB] [--limit N] [--json]",
    .summary = "show how long the calls of timed functions took",
    .description = "Shows each timed function's calls, total, percentiles and maximum, then a "
                   "histogram, the slowest calls, and any that are still running. Choose functions "
                   "with `gprofctl time on`, or for one stretch with --for 10s --functions GLOB. "
                   "To see what the slow calls did, give --slower-than to any other report.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_JSON,
    .run = run_latency,
};
