/* gprofctl count: switches exact counting in a live run. */
#include "client/base/output.h"
#include "client/commands/control/change.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "lib/base/fields.h"

static void say_what_is_counted(const json_t *answer)
{
    long long counted = field_integer(answer, "functions");
    long long skipped = field_integer(answer, "skipped");
    if (counted && skipped)
        output_message("counting %lld of %lld functions. The commonest reason for skipping one is "
                       "that %s; `gprofctl doctor` names them",
                       counted, counted + skipped, field_text(answer, "skipped_reason"));
    else if (counted)
        output_message("counting %lld function%s", counted, counted == 1 ? "" : "s");
}

static bool run_count(struct invocation *invocation, struct error *error)
{
    bool on;
    if (!change_read_switch(invocation, &on, error))
        return false;
    if (!on && (option_given(invocation, "functions") || option_given(invocation, "module")))
        return error_set(error, ERROR_USAGE,
                         "count off stops all counting. To count fewer functions, use count on "
                         "with another --functions or --module");
    if (!request_text(invocation, "module", "module", error) ||
        !request_text(invocation, "functions", "functions", error))
        return false;
    json_auto_t *answer = query_daemon(invocation, "count", error);
    if (!answer || invocation->json)
        return answer && output_json(answer, error);
    if (on)
        say_what_is_counted(answer);
    output_notes(answer);
    return true;
}

static const struct command_option options[] = {
    {"module", 0, "GLOB", "count in the libraries or programs whose file name or path matches"},
    {"functions", 0, "GLOB", "count only the functions that match"},
    {0},
};

const struct command count_command = {
    .name = "count",
    .usage = "on|off [TARGET] [--module GLOB] [--functions GLOB] [--json]",
    .summary = "switch exact call counting in a live run",
    .description = "Switches call counting by patching the live process, which needs no special "
                   "build. It covers the modules that were built for counting, or if there are "
                   "none the executable. --functions looks in every library when those hold no "
                   "match. A -pg build always counts.",
    .options = options,
    .flags = TAKES_JSON,
    .min_operands = 1,
    .max_operands = 2,
    .run = run_count,
};
