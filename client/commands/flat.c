/* gprofctl flat: time and calls by function. */
#include "client/options/selection_options.h"
#include "client/render/flat_profile.h"
#include "lib/analysis/answers.h"

static bool run_flat(struct invocation *invocation, struct error *error)
{
    return request_text(invocation, "sort", "sort", error) &&
           request_text(invocation, "by", "by", error) &&
           page_show_answer(invocation, "flat", FLAT_SCREENFUL, lay_out_flat_profile, error);
}

static const struct command_option options[] = {
    {"sort", 0, FLAT_SORTS, "the column to sort by (default: self)"},
    {"by", 0, FLAT_GROUPINGS, "one row for each function (the default), or each library"},
    LIMIT_OPTION,
    {0},
};

const struct command flat_command = {
    .name = "flat",
    .usage = "[TARGET] [SELECTION] [--sort " FLAT_SORTS "] [--by " FLAT_GROUPINGS
             "] [--limit N] [--json]",
    .summary = "show time and calls by function",
    .description =
        "Shows each function's own time, its time with all that it calls, and its calls, "
        "busiest first. Calls are exact, and need --count, `gprofctl count on` "
        "or a -pg build; 8+72 is 8 calls from elsewhere and 72 from itself.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_JSON,
    .run = run_flat,
};
