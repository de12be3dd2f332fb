/* Merged profiles add up, keep their labels and timelines, and can be saved. */
#include "lib/analysis/answers.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/fields.h"
#include "lib/profile/merge.h"
#include "lib/profile/points.h"
#include "lib/saved/saved.h"
#include "tests/unit/support/failing_allocator.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

static struct error error;

static int64_t one_second(const void *context, int64_t from_ns)
{
    (void)context;
    (void)from_ns;
    return SECOND;
}

static struct profile *with_timeline(struct profile *profile)
{
    profile_plan_points(profile, 10, one_second, NULL);
    for (uint32_t i = 0; i < profile->samples.count; i++)
        profile_add_moment(profile, (struct moment_key){profile->samples.items[i].key, i % 10},
                           profile->samples.items[i].amount);
    return profile;
}

/* By way of a file, whose reader checks every id. NULL when out of memory. */
static struct profile *merged(const struct profile *a, const struct profile *b)
{
    CLEANUP(merger_free) struct merger merger = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    if (!merger_add(&merger, a) || !merger_add(&merger, b) || !merger_finish(&merger) ||
        !saved_encode(&bytes, merger.sum, &error))
        return NULL;
    return saved_decode(bytes.data, bytes.size, "x", &error);
}

static double sum_of(const struct profile *profile, const char *question, const char *list,
                     const char *key)
{
    json_auto_t *answer = answer_find(question)->build(profile, NULL, &error);
    const json_t *rows = json_object_get(answer, list);
    REQUIRE(rows);
    double sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        sum += field_number(json_array_get(rows, i), key);
    return sum;
}

TEST(every_figure_is_the_sum_under_any_selection)
{
    static const char *const selections[] = {"{}", "{'labels': 'v=2'}", "{'thread': 'one'}",
                                             "{'metric': 'wall', 'thread': 'two'}"};
    static const char *const figures[][3] = {{"flat", "functions", "self_seconds"},
                                             {"flat", "functions", "total_seconds"},
                                             {"threads", "threads", "cpu_seconds"},
                                             {"timeline", "points", "seconds"}};
    for (uint64_t seed = 0; seed < 40; seed++) {
        AUTO_PROFILE struct profile *a = with_timeline(sketch_random(seed));
        AUTO_PROFILE struct profile *b = with_timeline(sketch_random(seed + 100));
        b->modules.items[0].build_id = profile_string(b, "of another build");
        b->modules.items[1].build_id = b->modules.items[0].build_id;
        AUTO_PROFILE struct profile *sum = merged(a, b);
        REQUIRE(sum);
        assert_int_equal(sum->lost_calls, a->lost_calls + b->lost_calls);
        assert_float_equal(
            sum_of(sum, "graph", "arcs", "calls"),
            sum_of(a, "graph", "arcs", "calls") + sum_of(b, "graph", "arcs", "calls"), 0.5);
        struct profile *all[] = {a, b, sum};
        for (size_t i = 0; i < LENGTH_OF(all); i++)
            sketch_select(all[i], selections[seed % LENGTH_OF(selections)]);
        for (size_t i = 0; i < LENGTH_OF(figures); i++) {
            const char *const *f = figures[i];
            assert_float_equal(sum_of(sum, f[0], f[1], f[2]),
                               sum_of(a, f[0], f[1], f[2]) + sum_of(b, f[0], f[1], f[2]), 0.001);
        }
        assert_float_equal(sum_of(sum, "timeline", "points", "seconds"),
                           sum_of(sum, "flat", "functions", "self_seconds"), 0.001);
    }
}

TEST(builds_meet_by_name_and_counts_from_one_alone_are_marked)
{
    AUTO_PROFILE struct profile *a = sketch_new(), *b = sketch_new();
    sketch_samples(a, (struct owner){.thread = "t"}, "main@/one/app;work@/one/libx.so.1.2", 30);
    sketch_calls(a, NOBODY, "main@/one/app", "work@/one/libx.so.1.2", 7);
    sketch_samples(b, (struct owner){.thread = "t"}, "main@/two/app;work@/two/libx.so.1.3", 20);
    AUTO_PROFILE struct profile *sum = merged(a, b);
    REQUIRE(sum);
    json_auto_t *flat = answer_flat(sum, NULL, &error),
                *threads = answer_threads(sum, NULL, &error);
    const json_t *work = row_named(flat, "functions", "work");
    assert_float_equal(field_number(work, "self_seconds"), 0.5, 0.001);
    assert_float_equal(field_number(work, "counted_share"), 0.5, 0.001);
    assert_true(has_note(sum, "not counted throughout"));
    assert_int_equal(json_array_size(json_object_get(threads, "processes")), 2);
    assert_null(answer_timeline(sum, NULL, &error));
}

TEST(a_module_keeps_the_id_of_its_shared_debug_file)
{
    AUTO_PROFILE struct profile *a = sketch_new(), *b = sketch_new();
    sketch_samples(a, NOBODY, "first@/one;second@/one;third@/one", 1);
    sketch_samples(b, NOBODY, "main@/two", 1);
    b->modules.items[0].facts = 1;
    b->modules.items[0].shared_debug_id = profile_string(b, "5eed");
    AUTO_PROFILE struct profile *sum = merged(a, b);
    REQUIRE(sum);
    assert_string_equal(profile_text(sum, sum->modules.items[1].shared_debug_id), "5eed");
}

TEST(a_metric_that_only_some_files_have_is_noted)
{
    AUTO_PROFILE struct profile *plain = sketch_new(), *more = sketch_new();
    sketch_samples(plain, NOBODY, "main", 1);
    sketch_samples(more, (struct owner){.metric = METRIC_WALL}, "main", 1);
    more->heap.interval = 1024;
    AUTO_PROFILE struct profile *unlike = merged(plain, more), *alike = merged(more, more);
    REQUIRE(unlike && alike);
    assert_true(has_note(unlike, "have --metric wall, alloc, heap, growth, so"));
    assert_int_equal(alike->notes.count, 0);
}

TEST(every_allocation_may_fail)
{
    AUTO_PROFILE struct profile *a = with_timeline(sketch_random(3));
    double twice = 2 * sum_of(a, "timeline", "points", "seconds");
    long failures = 0;
    for (bool failed = true; failed; failures++) {
        allocator_fail_after(failures);
        AUTO_PROFILE struct profile *sum = merged(a, a);
        failed = allocator_has_failed();
        if (sum || !failed)
            assert_float_equal(sum_of(sum, "timeline", "points", "seconds"), twice, 0.001);
    }
    assert_true(failures > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_figure_is_the_sum_under_any_selection),
        cmocka_unit_test(builds_meet_by_name_and_counts_from_one_alone_are_marked),
        cmocka_unit_test(a_module_keeps_the_id_of_its_shared_debug_file),
        cmocka_unit_test(a_metric_that_only_some_files_have_is_noted),
        cmocka_unit_test(every_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
