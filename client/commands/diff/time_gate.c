/* The check behind --fail-time-above: whether time grew by too much, and by more than chance. */
#include "client/base/output.h"
#include "client/commands/diff/diff.h"

/* Less than this is not worth a word from a check of calls. */
#define MENTIONED_PERCENT 10

/* `row` is a function, or the answer itself for the total, which alone is not yet a rate. */
static double amount_of(const json_t *answer, const json_t *row, const char *side)
{
    const json_t *summary = json_object_get(answer, side);
    double amount = field_number(json_object_get(row, side), field_unit(summary)->total_field);
    if (row != answer || !field_is_true(answer, "per_second"))
        return amount;
    return amount * 1e9 / (double)(field_time(summary, "to") - field_time(summary, "from"));
}

/* Rows in brackets are not checked: code with no symbol has another name in each build. */
static bool grew_too_much(const json_t *answer, const json_t *row, double percent)
{
    return field_is_true(row, "total_rose_clearly") && field_text(row, "name")[0] != '[' &&
           amount_of(answer, row, "new") > amount_of(answer, row, "base") * (1 + percent / 100);
}

static void name_rise(const json_t *answer, const json_t *row)
{
    const struct metric *metric = field_metric(json_object_get(answer, "new"));
    const char *name = row == answer ? "the total" : field_text(row, "name");
    const char *rate = field_is_true(answer, "per_second") ? " a second" : "";
    double base = amount_of(answer, row, "base"), new = amount_of(answer, row, "new");
    if (base <= 0)
        output_message("%s had no samples, and now has %s of %s%s", name,
                       amount_phrase(metric->unit, new).text, metric->title, rate);
    else
        output_message("%s grew by %.1f%%, from %s to %s of %s%s", name, (new - base) * 100 / base,
                       amount_number(metric->unit, base).text,
                       amount_phrase(metric->unit, new).text, metric->title, rate);
}

/* The answer has the largest change in self time first, and so the likeliest cause. */
static size_t name_rises(const struct gate *gate, const json_t *answer, double percent,
                         size_t most_named)
{
    size_t count = !gate->functions && grew_too_much(answer, answer, percent);
    if (count)
        name_rise(answer, answer);
    const json_t *functions = json_object_get(answer, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const json_t *function = json_array_get(functions, i);
        if (grew_too_much(answer, function, percent) && count++ < most_named)
            name_rise(answer, function);
    }
    return count;
}

static bool check_side(const json_t *side, const char *target, struct error *error)
{
    if (!field_integer(side, "samples"))
        return error_set(error, ERROR_NO_DATA,
                         "--fail-time-above compares samples of %s, and %s has none. Give it more "
                         "work, or a longer window",
                         field_metric(side)->title, target);
    if (field_integer(side, "lost_samples"))
        return error_set(error, ERROR_NO_DATA,
                         "--fail-time-above needs every sample, and %s lost %lld. Record it again",
                         target, field_integer(side, "lost_samples"));
    return gate_check_whole(side, target, "--fail-time-above", error);
}

static bool has_checked_function(const json_t *answer)
{
    const json_t *functions = json_object_get(answer, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++)
        if (field_text(json_array_get(functions, i), "name")[0] != '[')
            return true;
    return false;
}

bool time_gate_check(const struct gate *gate, const json_t *answer, char *const *targets,
                     size_t *failures, struct error *error)
{
    if (!json_object_get(answer, "total_rose_clearly"))
        return error_set(error, ERROR_FAILED,
                         "the running gprofd is too old for --fail-time-above. Restart it, or "
                         "compare saved files");
    if (!check_side(json_object_get(answer, "base"), targets[0], error) ||
        !check_side(json_object_get(answer, "new"), targets[1], error))
        return false;
    if (gate->functions && !has_checked_function(answer))
        return error_set(error, ERROR_NO_DATA,
                         "--functions \"%s\" matches no function, so nothing was checked",
                         gate->functions);
    size_t count = name_rises(gate, answer, gate->time_percent, MAX_NAMED);
    if (count)
        output_message("%zu %s over the limit of %g%% more %s, and beyond sampling noise", count,
                       count == 1 ? "figure is" : "figures are", gate->time_percent,
                       field_metric(json_object_get(answer, "new"))->title);
    *failures += count;
    return true;
}

void time_gate_mention(const struct gate *gate, const json_t *answer)
{
    if (name_rises(gate, answer, MENTIONED_PERCENT, 2))
        output_message("that is beyond sampling noise, but --fail-above looks only at calls. To "
                       "fail on it, add --fail-time-above %d",
                       MENTIONED_PERCENT);
}
