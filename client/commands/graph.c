/* gprofctl graph: callers and callees, or the whole tree of calls. */
#include <unistd.h>

#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "client/render/call_graph_text.h"
#include "lib/analysis/answers.h"
#include "lib/symbols/symbolize.h"

enum { SCREENFUL = 20 };

static bool show_tree(const struct invocation *invocation, struct error *error)
{
    AUTO_PAGE struct page page = {0};
    if (!page_begin(&page, invocation, STDOUT_FILENO, 0, error))
        return false;
    AUTO_PROFILE struct profile *profile = query_profile(invocation, SYMBOLIZE_NAMES, error);
    AUTO_TABLE struct outline outline = {0};
    if (!profile || !outline_build(&outline, profile, invocation->request, error))
        return false;
    const char *glob = option_value(invocation, "function");
    if (glob && !outline.branches.count)
        return error_set(error, ERROR_NOT_FOUND, NO_SUCH_FUNCTION, glob, glob);
    lay_out_call_tree(&page, profile, &outline);
    return page_print(&page, error);
}

static bool build_request(struct invocation *invocation, struct error *error)
{
    double min_percent = -1;
    return option_percent(invocation, "min-percent", &min_percent, error) &&
           (min_percent < 0 ||
            request_set(invocation, "min_percent", json_real(min_percent), error)) &&
           request_text(invocation, "function", "function", error) &&
           request_flag(invocation, "tree", "tree", error) &&
           request_flag(invocation, "invert", "invert", error);
}

static bool run_graph(struct invocation *invocation, struct error *error)
{
    bool tree = option_given(invocation, "tree");
    if (!tree && option_given(invocation, "min-percent"))
        return error_set(error, ERROR_USAGE, "--min-percent prunes a tree: add --tree");
    if (!tree && option_given(invocation, "invert"))
        return error_set(error, ERROR_USAGE, "--invert turns a tree over: add --tree");
    if (!build_request(invocation, error))
        return false;
    if (tree && !invocation->json)
        return show_tree(invocation, error);
    return page_show_answer(invocation, "graph", SCREENFUL, lay_out_call_graph, error);
}

static const struct command_option options[] = {
    {"function", 0, "GLOB", "show only these functions, or start the tree at them"},
    {"tree", 0, NULL, "show a call tree, from the top down or from --focus"},
    {"invert", 0, NULL, "with --tree: start at the leaves, with their callers below them"},
    {"min-percent", 0, "PERCENT", "prune the tree below this share (default: 0.5)"},
    LIMIT_OPTION,
    {0},
};

const struct command graph_command = {
    .name = "graph",
    .usage = "[TARGET] [SELECTION] [--function GLOB] [--tree [--invert] [--min-percent PERCENT]] "
             "[--limit N] [--json]",
    .summary = "show callers and callees, or a call tree",
    .description = "Shows each function with its callers and callees, most total time first. The "
                   "time of each call is measured from stacks.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_JSON,
    .run = run_graph,
};
