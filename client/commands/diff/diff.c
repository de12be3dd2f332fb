/* gprofctl diff: compares two runs, files, labels or windows. */
#include "client/commands/diff/diff.h"

#include <limits.h>
#include <unistd.h>

#include "client/base/output.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/select/selection.h"
#include "lib/base/file.h"
#include "lib/flame/flame.h"
#include "lib/symbols/symbolize.h"

enum { SCREENFUL = 30, DEFAULT_MIN_CALLS = 100 };

static bool build_request(struct invocation *invocation, struct error *error)
{
    if (!request_set(invocation, "base", text_to_json(invocation->operands[DIFF_BASE]), error) ||
        !request_set(invocation, "new", text_to_json(invocation->operands[DIFF_NEW]), error) ||
        !request_times(invocation, true, error) ||
        !request_texts(invocation, "base-label", "base_labels", error) ||
        !request_flag(invocation, "per-second", "per_second", error))
        return false;
    json_auto_t *base = diff_side_request(invocation->request, DIFF_BASE, error);
    struct selection checked;
    return base && selection_from_json(&checked, base, error);
}

static bool has_own_window(const struct invocation *invocation, enum diff_side side)
{
    return side == DIFF_BASE &&
           (option_given(invocation, "base-from") || option_given(invocation, "base-to"));
}

static void drop_window(json_t *request)
{
    static const char *const keys[] = {"last", "from", "to", "for", "count", "functions"};
    for (size_t i = 0; i < LENGTH_OF(keys); i++)
        json_object_del(request, keys[i]);
}

/* `other` is the side that was fetched already, or NULL. */
static struct profile *fetch_side(const struct invocation *invocation, enum diff_side side,
                                  const struct profile *other, struct error *error)
{
    json_auto_t *request = diff_side_request(invocation->request, side, error);
    if (!request)
        return NULL;
    struct invocation one = {.target = invocation->operands[side], .request = request};
    bool other_is_run = !target_is_file(invocation->operands[!side]);
    if (other_is_run && target_is_file(one.target) && !has_own_window(invocation, side)) {
        drop_window(request); /* it is meant for the run */
    } else if (other_is_run && other && json_object_get(request, "for")) {
        drop_window(request); /* the stretch has been waited for once */
        if (!request_set(&one, "from", json_string(time_format_rfc3339(other->from_ns).text),
                         error) ||
            !request_set(&one, "to", json_string(time_format_rfc3339(other->to_ns).text), error))
            return NULL;
    }
    return query_profile(&one, SYMBOLIZE_NAMES, error);
}

static json_t *compare(const struct invocation *invocation, struct error *error)
{
    const char *flame = option_value(invocation, "flame");
    if (!flame && !target_is_file(invocation->operands[DIFF_BASE]) &&
        !target_is_file(invocation->operands[DIFF_NEW]))
        return query_daemon(invocation, "diff", error);

    /* A file comes first, so that a bad one is found before a long wait. */
    enum diff_side first = target_is_file(invocation->operands[DIFF_BASE]) ? DIFF_BASE : DIFF_NEW;
    AUTO_PROFILE struct profile *one = fetch_side(invocation, first, NULL, error);
    AUTO_PROFILE struct profile *two = one ? fetch_side(invocation, !first, one, error) : NULL;
    if (!two)
        return NULL;
    const struct profile *base = first == DIFF_BASE ? one : two, *new = base == one ? two : one;
    json_auto_t *answer = answer_diff(base, new, invocation->request, error);
    if (!answer || !flame)
        return json_incref(answer);
    AUTO_BUFFER struct buffer html = {0};
    html.failed |= !flame_write_diff(&html, base, new, invocation->request, answer);
    return file_write_buffer(flame, &html, error) ? json_incref(answer) : NULL;
}

static bool read_gate(struct gate *gate, const struct invocation *invocation, struct error *error)
{
    *gate = (struct gate){.percent = -1,
                          .time_percent = -1,
                          .min_calls = DEFAULT_MIN_CALLS,
                          .functions = option_value(invocation, "functions")};
    if (option_given(invocation, "min-calls") && !option_given(invocation, "fail-above"))
        return error_set(error, ERROR_USAGE, "--min-calls tunes a check: add, say, --fail-above 5");
    return option_percent(invocation, "fail-above", &gate->percent, error) &&
           option_percent(invocation, "fail-time-above", &gate->time_percent, error) &&
           option_integer(invocation, "min-calls", 0, LLONG_MAX, &gate->min_calls, error);
}

static bool print_answer(struct page *page, const struct invocation *invocation,
                         const json_t *answer, struct error *error)
{
    const char *flame = option_value(invocation, "flame");
    if (flame && !strcmp(flame, "-")) {
        if (invocation->json)
            output_message("--json is left out, since the page is on stdout. Give --flame a file.");
        return true;
    }
    if (invocation->json)
        return output_json(answer, error);
    lay_out_diff(page, answer, invocation->operands);
    return page_print(page, error);
}

static bool run_diff(struct invocation *invocation, struct error *error)
{
    const char *flame = option_value(invocation, "flame");
    struct gate gate;
    AUTO_PAGE struct page page = {0};
    if (!read_gate(&gate, invocation, error) || !build_request(invocation, error) ||
        !page_begin(&page, invocation, STDOUT_FILENO, SCREENFUL, error) ||
        (flame && !file_check_writable(flame, error)))
        return false;
    json_auto_t *answer = compare(invocation, error);
    if (!answer || !print_answer(&page, invocation, answer, error))
        return false;

    size_t failures = 0;
    if ((gate.percent >= 0 && !gate_check(&gate, answer, invocation->operands, &failures, error)) ||
        (gate.time_percent >= 0 &&
         !time_gate_check(&gate, answer, invocation->operands, &failures, error)))
        return false;
    if (gate.percent >= 0 && gate.time_percent < 0)
        time_gate_mention(&gate, answer);
    invocation->exit_status = failures ? EXIT_REGRESSION : EXIT_SUCCESS;
    return true;
}

static const struct command_option options[] = {
    {"base-from", 0, "TIME", "give BASE a window of its own, from TIME"},
    {"base-to", 0, "TIME", "give BASE a window of its own, until TIME"},
    {"base-label", 0, "KEY=VALUE", "select BASE by this, in place of --label; may be repeated"},
    {"per-second", 0, NULL, "divide each side by its length, to compare unequal stretches"},
    {"functions", 0, "GLOB", "compare only the functions that match"},
    {"fail-above", 0, "PERCENT", "exit 3 if a function's calls grew by more, or it is new"},
    {"min-calls", 0, "N", "let --fail-above pass functions with fewer calls (default: 100)"},
    {"fail-time-above", 0, "PERCENT",
     "exit 3 if the total or a function's time grew by more, and beyond noise"},
    {"flame", 0, "FILE", "also write a flame graph that is coloured by change"},
    LIMIT_OPTION,
    {0},
};

const struct command diff_command = {
    .name = "diff",
    .usage = "BASE NEW [SELECTION] [OPTION...]",
    .summary = "compare two runs, files, labels or windows",
    .description =
        "Shows how each function's self time, total time and calls changed, largest "
        "first. BASE and NEW are each a TARGET, and may be the same one. Functions are "
        "matched by name, so the builds may differ. The SELECTION applies to both sides, "
        "but for what the --base options replace.",
    .options = options,
    .flags = TAKES_SELECTION | TAKES_JSON,
    .min_operands = 2,
    .max_operands = 2,
    .run = run_diff,
};
