/* Repeated trials of the check behind diff --fail-time-above, on profiles drawn by chance. */
#include <math.h>
#include <stdio.h>

#include "lib/analysis/answers.h"
#include "lib/analysis/noise.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

static double uniform(uint64_t *seed)
{
    return (random_below(seed, 1U << 30) + 0.5) / (1U << 30);
}

/* A Poisson count, which varies more than a timer's samples do. */
static double draw(uint64_t *seed, double mean)
{
    if (mean > 100)
        return round(mean + sqrt(-2 * mean * log(uniform(seed))) * cos(2 * M_PI * uniform(seed)));
    int count = 0;
    double product = uniform(seed), limit = exp(-mean);
    for (; product > limit; count++)
        product *= uniform(seed);
    return count;
}

struct trial {
    size_t functions;
    double samples;  /* of each but the first, which has 500 */
    double exposure; /* of the new side */
    double rise;     /* in the first */
};

/* How many of `times` comparisons show a clear rise: in the first function, if that rose. */
static int alarms(struct trial trial, int times)
{
    struct sampling base = {1, 1}, new = {1, trial.exposure};
    uint64_t seed = trial.functions;
    int count = 0;
    while (times--) {
        size_t candidates = 0;
        double least = 0;
        for (size_t i = 0; i < trial.functions; i++) {
            double mean = i ? trial.samples : 500, before = draw(&seed, mean);
            double after = draw(&seed, mean * trial.exposure * (i ? 1 : 1 + trial.rise));
            candidates += noise_can_be_told(base, before, new, after);
            if (!i || trial.rise == 0)
                least = fmin(least, noise_log_chance(base, before, new, after));
        }
        count += noise_is_exceeded(least, candidates);
    }
    return count;
}

TEST(equal_builds_fail_under_once_in_a_hundred)
{
    static const struct trial trials[] = {
        {1, 0, 1, 0},      {10, 3000, 1, 0}, {300, 200, 1, 0},  {300, 5, 1, 0},
        {300, 20, 0.1, 0}, {300, 1, 10, 0},  {3000, 500, 1, 0},
    };
    for (size_t i = 0; i < LENGTH_OF(trials); i++) {
        int times = trials[i].functions > 1000 ? 1000 : 2000, failed = alarms(trials[i], times);
        print_message("%zu functions of %g samples: %d of %d\n", trials[i].functions,
                      trials[i].samples, failed, times);
        assert_true(failed * 100 < times);
    }
}

TEST(half_as_much_again_of_500_samples_is_caught)
{
    for (size_t functions = 1; functions <= 1000; functions *= 10) {
        int caught = alarms((struct trial){functions, 200, 1, 0.5}, 1000);
        print_message("among %zu functions: %d of 1000\n", functions, caught);
        assert_true(caught >= 980);
    }
}

static bool rises_among(int others)
{
    struct error error;
    AUTO_PROFILE struct profile *base = sketch_new(), *new = sketch_new();
    sketch_samples(base, NOBODY, "work", 100);
    sketch_samples(new, NOBODY, "work", 150);
    for (int i = 0; i < others; i++) {
        char name[32];
        snprintf(name, sizeof name, "other%d", i);
        sketch_samples(base, NOBODY, name, 20);
        sketch_samples(new, NOBODY, name, 20);
    }
    json_auto_t *answer = answer_diff(base, new, NULL, &error);
    return field_is_true(row_named(answer, "functions", "work"), "total_rose_clearly");
}

TEST(a_diff_asks_more_of_a_rise_among_many_functions)
{
    assert_true(rises_among(0));
    assert_false(rises_among(100));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_builds_fail_under_once_in_a_hundred),
        cmocka_unit_test(half_as_much_again_of_500_samples_is_caught),
        cmocka_unit_test(a_diff_asks_more_of_a_rise_among_many_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
