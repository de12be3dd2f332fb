/* Percentiles against those of the sorted durations, and the rounding of durations. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/analysis/distribution.h"

enum { MOST_CALLS = 300 };

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 16;
}

static void add_row(struct profile *profile, enum metric_id metric, uint64_t number, uint64_t ns,
                    uint64_t count)
{
    uint32_t marker = profile_location(profile, NO_ID, WIRE_NUMBER(number));
    uint32_t stack = profile_stack(profile, profile_stack(profile, NO_ID, marker), 0);
    profile_add_sample(profile, (struct sample_key){stack, NO_ID, 0, metric}, ns, count);
}

static struct profile *profile_of_one_function(void)
{
    struct profile *profile = profile_new();
    assert_non_null(profile);
    assert_int_equal(profile_location(profile, NO_ID, 0), 0);
    struct profile_frame frame = {.function = profile_function(profile, "handle", NO_ID)};
    assert_true(ARRAY_PUSH(&profile->frames, frame));
    profile->locations.items[0].frame_count = 1;
    return profile;
}

static int compare_durations(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void check_random_calls(uint64_t seed)
{
    AUTO_PROFILE struct profile *profile = profile_of_one_function();
    uint64_t durations[MOST_CALLS], total = 0, least = 1 + next_random(&seed) % 1000000;
    uint64_t spread = 1 + (least << next_random(&seed) % 16) / 32;
    size_t count = 1 + next_random(&seed) % MOST_CALLS;
    for (size_t i = 0; i < count; i++) {
        total += durations[i] = least + next_random(&seed) % spread;
        add_row(profile, METRIC_LATENCY, duration_bucket(durations[i]), durations[i], 1);
        add_row(profile, METRIC_SLOWEST, 0, durations[i], 0);
    }
    add_row(profile, METRIC_LATENCY, CALL_NEVER_RETURNED, 0, 5);
    qsort(durations, count, sizeof *durations, compare_durations);

    AUTO_DISTRIBUTIONS struct distributions all = {0};
    assert_true(distributions_build(&all, profile, NULL));
    const struct distribution *found = all.functions.items;
    assert_int_equal(found->calls, count);
    assert_int_equal(found->total_ns, total);
    assert_int_equal(found->longest_ns, durations[count - 1]);
    assert_int_equal(found->losses[0], 5);
    for (unsigned percent = 1; percent <= 100; percent++) {
        uint64_t truth = durations[(count * percent + 99) / 100 - 1];
        assert_in_range(distribution_percentile_ns(found, percent), truth - truth / 50,
                        truth + truth / 50);
    }
}

static void percentiles_are_within_two_percent(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 500; seed++)
        check_random_calls(seed);
}

static void buckets_abut(void **state)
{
    (void)state;
    for (unsigned bucket = 0; bucket < DURATION_BUCKETS; bucket++) {
        assert_int_equal(duration_bucket(bucket_start_ns(bucket)), bucket);
        assert_int_equal(duration_bucket(bucket_start_ns(bucket + 1) - 1), bucket);
    }
    assert_int_equal(duration_bucket(INT64_MAX), DURATION_BUCKETS - 1);
}

static void steps_keep_round_limits(void **state)
{
    (void)state;
    assert_int_equal(duration_step(999), 0);
    assert_int_equal(duration_step(250000), 200);
    assert_int_equal(duration_step(25000000), 25000);
    assert_int_equal(duration_step(24999999), 24000);
}

static void the_slowest_call_keeps_its_start(void **state)
{
    (void)state;
    AUTO_PROFILE struct profile *profile = profile_of_one_function();
    add_row(profile, METRIC_SLOWEST, 1, 50, 1001);
    add_row(profile, METRIC_SLOWEST, 1, 70, 1002);
    add_row(profile, METRIC_SLOWEST, 1, 60, 1003);
    assert_int_equal(profile->samples.items[0].amount, 70);
    assert_int_equal(profile->samples.items[0].count, 1002);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_within_two_percent),
        cmocka_unit_test(buckets_abut),
        cmocka_unit_test(steps_keep_round_limits),
        cmocka_unit_test(the_slowest_call_keeps_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
