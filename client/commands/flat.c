/* gprofctl flat: time and calls by function. */
#include "client/render/flat_profile.h"

static bool run_flat(struct invocation *invocation, struct error *error)
{
    return page_show_answer(invocation, "flat", FLAT_SCREENFUL, lay_out_flat_profile, error);
}

const struct command flat_command = {
    .name = "flat",
    .usage = "[TARGET] [SELECTION] [--limit N] [--json]",
    .summary = "show time and calls by function",
    .description =
        "Shows each function's own time, its time with all that it calls, and its calls, "
        "busiest first. Calls are exact, and need a program built with -pg or "
        "count_cflags; 8+72 is 8 calls from elsewhere and 72 from itself.",
    .options = (const struct command_option[]){LIMIT_OPTION, {0}},
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_JSON,
    .run = run_flat,
};
