/* gprofctl graph: callers and callees, or the whole tree of calls. */
#include <unistd.h>

#include "client/connection/query.h"
#include "client/render/call_graph_text.h"
#include "lib/symbols/symbolize.h"

#define DEFAULT_MIN_PERCENT 0.5

enum { SCREENFUL = 20 };

static bool show_tree(const struct invocation *invocation, struct error *error)
{
    double min_percent = DEFAULT_MIN_PERCENT;
    AUTO_PAGE struct page page = {0};
    if (!option_percent(invocation, "min-percent", &min_percent, error) ||
        !page_begin(&page, invocation, STDOUT_FILENO, 0, error))
        return false;
    AUTO_PROFILE struct profile *profile = query_profile(invocation, SYMBOLIZE_NAMES, error);
    if (!profile)
        return false;
    lay_out_call_tree(&page, profile, min_percent);
    return page_print(&page, error);
}

static bool run_graph(struct invocation *invocation, struct error *error)
{
    bool tree = option_given(invocation, "tree");
    if (!tree && option_given(invocation, "min-percent"))
        return error_set(error, ERROR_USAGE, "--min-percent prunes a tree: add --tree");
    if (tree && !invocation->json)
        return show_tree(invocation, error);
    return page_show_answer(invocation, "graph", SCREENFUL, lay_out_call_graph, error);
}

static const struct command_option options[] = {
    {"tree", 0, NULL, "show a call tree, from the top down"},
    {"min-percent", 0, "PERCENT", "prune the tree below this share (default: 0.5)"},
    LIMIT_OPTION,
    {0},
};

const struct command graph_command = {
    .name = "graph",
    .usage = "[TARGET] [SELECTION] [--tree [--min-percent PERCENT]] [--limit N] [--json]",
    .summary = "show callers and callees, or a call tree",
    .description = "Shows each function with its callers and callees, most total time first. The "
                   "time of each call is measured from stacks.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_JSON,
    .run = run_graph,
};
