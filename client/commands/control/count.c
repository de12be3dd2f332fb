/* gprofctl count: switches exact counting in a live run. */
#include <strings.h>

#include "client/commands/control/change.h"
#include "client/options/selection_options.h"

static bool run_count(struct invocation *invocation, struct error *error)
{
    const char *state = invocation->operands[0];
    bool on = !strcasecmp(state, "on");
    if (!on && strcasecmp(state, "off") != 0)
        return error_set(error, ERROR_USAGE, "count takes on or off first, not \"%s\"", state);
    if (!on && option_given(invocation, "functions"))
        return error_set(error, ERROR_USAGE,
                         "count off stops all counting. To count fewer functions, use count on "
                         "with another --functions");
    invocation->target = invocation->operands[1];
    return request_set(invocation, "on", json_boolean(on), error) &&
           request_text(invocation, "functions", "functions", error) &&
           change_run(invocation, error);
}

static const struct command_option options[] = {
    {"functions", 0, "GLOB", "count only the functions that match"},
    {0},
};

const struct command count_command = {
    .name = "count",
    .usage = "on|off [TARGET] [--functions GLOB] [--json]",
    .summary = "switch exact call counting in a live run",
    .description = "Switches call counting by patching the live process. The program must be built "
                   "with the flags from `pkg-config --variable=count_cflags gprof-agent`. A -pg "
                   "build always counts.",
    .options = options,
    .flags = TAKES_JSON,
    .min_operands = 1,
    .max_operands = 2,
    .run = run_count,
};
