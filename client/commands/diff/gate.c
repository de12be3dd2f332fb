/* The check behind --fail-above: whether any function's calls grew by too much. */
#include <math.h>

#include "client/base/output.h"
#include "client/commands/diff/diff.h"
#include "lib/profile/profile.h"

/* Room for the rounding of rates in JSON, and for nothing more. */
#define RATE_TOLERANCE 1e-12

bool gate_check_whole(const json_t *side, const char *target, const char *option,
                      struct error *error)
{
    return !*field_text(side, "loss") ||
           error_set(error, ERROR_NO_DATA,
                     "%s needs all that %s did, and some may be missing. %s Record it again, or "
                     "choose a later window",
                     option, target, field_text(side, "loss"));
}

static bool check_side(const json_t *side, const char *target, struct error *error)
{
    if (!field_is_true(side, "has_counts"))
        return error_set(error, ERROR_NO_DATA,
                         "--fail-above compares call counts, and %s has none. Use `gprofctl run "
                         "--count`, or build with -pg",
                         target);
    if (field_integer(side, "lost_calls"))
        return error_set(error, ERROR_NO_DATA,
                         "--fail-above needs exact call counts, and %s lost %lld. Record it again",
                         target, field_integer(side, "lost_calls"));
    return gate_check_whole(side, target, "--fail-above", error);
}

static long double calls_of(const json_t *figures, bool with_recursion)
{
    long double calls = 0;
    for (int recursive = 0; recursive <= with_recursion; recursive++) {
        const json_t *value = json_object_get(figures, recursive ? "recursive_calls" : "calls");
        calls += json_is_integer(value) ? (long double)json_integer_value(value)
                                        : json_number_value(value);
    }
    return calls;
}

/* Calls from a part of a window say nothing of the whole, though their rate does. */
static bool check_counted(const struct gate *gate, const json_t *answer, const json_t *function,
                          char *const *targets, struct error *error)
{
    const json_t *sides[] = {json_object_get(function, "base"), json_object_get(function, "new")};
    const char *name = field_text(function, "name");
    for (int side = 0; side < 2; side++) {
        long double others = calls_of(sides[!side], true);
        if (!field_is_number(sides[side], "calls") && others > 0 && others >= gate->min_calls)
            return error_set(error, ERROR_NO_DATA,
                             "--fail-above cannot check %s, whose calls %s has and %s has not. "
                             "Count the same functions in both, or choose some with --functions",
                             name, targets[!side], targets[side]);
        double share = field_number(sides[side], "counted_share");
        if (share > 0 && !is_counted_throughout(share) && !field_is_true(answer, "per_second"))
            return error_set(error, ERROR_NO_DATA,
                             "--fail-above needs whole call counts, and %s was counted for only "
                             "%.2g%% of %s. Count from the start, choose a window in which it was "
                             "counted, or compare rates with --per-second",
                             name, 100 * share, targets[side]);
    }
    return true;
}

static bool grew_too_much(const struct gate *gate, const json_t *answer, long double base,
                          long double new)
{
    long double count = roundl(new *field_number(json_object_get(answer, "new"), "calls_divisor"));
    long double slack = field_is_true(answer, "per_second") ? RATE_TOLERANCE : 0;
    /* The percentage is made whole, since 0.1 has no exact double. */
    return new > 0 && count >= gate->min_calls &&
           (base == 0 || (new - base - base *slack) * 1e8L > base * roundl(gate->percent * 1e6L));
}

static void name_failure(const json_t *answer, const json_t *function, long double base,
                         long double new)
{
    bool per_second = field_is_true(answer, "per_second");
    const char *unit = per_second ? "calls a second" : "calls",
               *name = field_text(function, "name");
    if (base == 0)
        output_message("%s is new, with %.*Lf %s", name, per_second, new, unit);
    else
        output_message("%s grew by %.1Lf%%, from %.*Lf to %.*Lf %s", name,
                       (new - base) * 100 / base, per_second, base, per_second, new, unit);
}

/* A function fails by the calls from others, or by those together with its own recursion. */
static void check_function(const struct gate *gate, const json_t *answer, const json_t *function,
                           size_t *failures)
{
    for (int with_recursion = 0; with_recursion < 2; with_recursion++) {
        long double base = calls_of(json_object_get(function, "base"), with_recursion);
        long double new = calls_of(json_object_get(function, "new"), with_recursion);
        if (grew_too_much(gate, answer, base, new)) {
            if (++*failures <= MAX_NAMED)
                name_failure(answer, function, base, new);
            return;
        }
    }
}

bool gate_check(const struct gate *gate, const json_t *answer, char *const *targets,
                size_t *failures, struct error *error)
{
    if (!check_side(json_object_get(answer, "base"), targets[0], error) ||
        !check_side(json_object_get(answer, "new"), targets[1], error))
        return false;
    const json_t *functions = json_object_get(answer, "functions");
    for (size_t i = 0; i < json_array_size(functions); i++)
        if (!check_counted(gate, answer, json_array_get(functions, i), targets, error))
            return false;
    bool any_counted = false;
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const json_t *function = json_array_get(functions, i);
        any_counted |= field_is_number(json_object_get(function, "new"), "calls");
        check_function(gate, answer, function, failures);
    }
    if (!any_counted && gate->functions)
        return error_set(error, ERROR_NO_DATA,
                         "--functions \"%s\" matches no counted function, so nothing was checked",
                         gate->functions);
    if (*failures)
        output_message("%zu %s over the limit of %g%% more calls", *failures,
                       *failures == 1 ? "function is" : "functions are", gate->percent);
    return true;
}
