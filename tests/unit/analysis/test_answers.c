/* The JSON of flat, graph, threads and diff. */
#include "lib/analysis/answers.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

static struct error error;

/* Whether `value` has at least what `wanted` has, with lists in the same order. */
static bool covers(json_t *value, json_t *wanted)
{
    if (json_is_number(wanted))
        return json_is_number(value) &&
               (float)json_number_value(value) == (float)json_number_value(wanted);
    if (!json_is_object(wanted) && !json_is_array(wanted))
        return json_equal(value, wanted);
    bool covered = json_array_size(value) == json_array_size(wanted);
    for (size_t i = 0; i < json_array_size(wanted); i++)
        covered = covered && covers(json_array_get(value, i), json_array_get(wanted, i));
    for (void *at = json_object_iter(wanted); at; at = json_object_iter_next(wanted, at))
        covered = covered && covers(json_object_get(value, json_object_iter_key(at)),
                                    json_object_iter_value(at));
    return covered;
}

/* Takes the reference to `answer`. */
static void expect(json_t *answer, const char *wanted)
{
    json_auto_t *owned = answer, *parsed = sketch_json(wanted);
    if (!covers(owned, parsed))
        fail_msg("%s\nlacks %s", json_dumps(owned, ANSWER_PRECISION), wanted);
}

TEST(graph_lists_functions_by_self_time_and_then_arcs)
{
    AUTO_PROFILE struct profile *profile = sketch_new();
    sketch_samples(profile, NOBODY, "main;work", 10);
    sketch_samples(profile, NOBODY, "main;work;copy\xff@/lib/libc.so", 30);
    sketch_calls(profile, NOBODY, "main", "work", 5000000000);
    profile->lost_samples = 3;
    expect(
        answer_graph(profile, NULL, &error),
        "{'metric': 'cpu', 'from': '2023-11-14T22:13:20Z', 'to': '2023-11-14T22:13:30Z',"
        " 'total_seconds': 0.4, 'samples': 40, 'lost_samples': 3, 'lost_calls': 0, 'functions': ["
        "{'name': 'copy\uFFFD', 'module': '/lib/libc.so', 'self_seconds': 0.3, 'calls': null},"
        "{'name': 'work', 'total_seconds': 0.4, 'calls': 5000000000, 'recursive_calls': 0},"
        "{'name': 'main', 'self_seconds': 0}], 'arcs': ["
        "{'caller': 'main', 'callee': 'work', 'calls': 5000000000, 'seconds': 0.4,"
        " 'self_seconds': 0.1, 'caller_index': 2, 'callee_index': 1},"
        "{'caller': 'work', 'calls': null, 'seconds': 0.3}]}");
}

TEST(threads_and_processes_come_busiest_first)
{
    AUTO_PROFILE struct profile *profile = sketch_new();
    sketch_samples(profile, (struct owner){.thread = "master"}, "main", 4);
    sketch_samples(profile, (struct owner){.thread = "helper"}, "main", 40);
    sketch_samples(profile, (struct owner){.thread = "worker"}, "main", 42);
    profile->threads.items[2].pid = 7;
    expect(answer_threads(profile, NULL, &error),
           "{'threads': [{'name': 'worker'}, {'name': 'helper', 'tid': 101, 'cpu_seconds': 0.4,"
           " 'user_seconds': 0.3, 'system_seconds': 0.1, 'wall_seconds': 10}, {'name': 'master'}],"
           " 'processes': [{'pid': 100, 'name': 'master', 'threads': 2, 'cpu_seconds': 0.44,"
           " 'wall_seconds': 10}, {'pid': 7, 'name': 'worker'}]}");
}

static json_t *diff(const struct profile *base, const struct profile *new, const char *request)
{
    json_auto_t *parsed = sketch_json(request);
    return answer_diff(base, new, parsed, &error);
}

TEST(diff_matches_names_across_builds_and_marks_noise)
{
    AUTO_PROFILE struct profile *base = sketch_new(), *new = sketch_new();
    sketch_samples(base, NOBODY, "slower@/old", 100);
    sketch_samples(new, NOBODY, "slower@/lib/libmoved.so", 200);
    sketch_samples(base, NOBODY, "init@/old", 100);
    sketch_samples(new, NOBODY, "init@/new", 110);
    sketch_samples(base, NOBODY, "init@/lib/libx.so.1", 5);
    sketch_samples(new, NOBODY, "init@/usr/lib/libx.so.2", 7);
    sketch_calls(base, NOBODY, "slower@/old", "removed@/old", 9);
    sketch_calls(new, NOBODY, "init@/new", "added@/new", 70);
    expect(diff(base, new, "{}"),
           "{'functions': ["
           "{'name': 'slower', 'base': {'self_seconds': 1, 'calls': null},"
           " 'new': {'self_seconds': 2}, 'self_within_noise': false},"
           "{'name': 'init', 'module': '/new', 'self_within_noise': true},"
           "{'name': 'init', 'base': {'self_seconds': 0.05}, 'new': {'self_seconds': 0.07}},"
           "{'name': 'added', 'base': {'calls': 0}, 'new': {'calls': 70}},"
           "{'name': 'removed', 'base': {'calls': 9}, 'new': {'calls': 0}}]}");
    expect(diff(base, new, "{'functions': '*ed'}"),
           "{'functions': [{'name': 'added'}, {'name': 'removed'}]}");
}

TEST(rates_use_the_time_for_which_calls_were_counted)
{
    AUTO_PROFILE struct profile *base = sketch_new(), *new = sketch_new();
    new->to_ns += new->to_ns - new->from_ns;
    new->counted_ns = 5000000000;
    sketch_samples(base, NOBODY, "f", 100);
    sketch_samples(new, NOBODY, "f", 200);
    sketch_calls(base, NOBODY, "main", "f", 50);
    sketch_calls(new, NOBODY, "main", "f", 25);
    expect(diff(base, new, "{'per_second': true, 'functions': 'f'}"),
           "{'functions': [{'base': {'self_seconds': 0.1, 'calls': 5},"
           " 'new': {'self_seconds': 0.1, 'calls': 5}, 'self_within_noise': true}]}");
    new->to_ns = new->from_ns;
    assert_null(diff(base, new, "{'per_second': true}"));
}

static struct profile *with_bytes(enum metric_id metric, uint64_t in_program, uint64_t in_library)
{
    struct profile *profile = sketch_new();
    sketch_samples(profile, (struct owner){.metric = metric}, "main", 1);
    sketch_samples(profile, (struct owner){.metric = metric}, "[libx.so+0x10]@/lib/libx.so", 1);
    profile->samples.items[0].amount = in_program;
    profile->samples.items[1].amount = in_library;
    profile->heap.interval = profile->heap.widest_interval = 1024;
    profile->metric = metric;
    return profile;
}

TEST(a_heap_is_not_divided_by_the_length_of_its_window)
{
    AUTO_PROFILE struct profile *heap = with_bytes(METRIC_HEAP, 5000, 0);
    AUTO_PROFILE struct profile *growth = with_bytes(METRIC_GROWTH, 5000, 0);
    const char *request = "{'per_second': true, 'functions': 'main'}";
    expect(diff(heap, heap, request),
           "{'per_second': false, 'functions': [{'new': {'self_bytes': 5000}}], 'new': {'notes': ["
           "'The heap in use does not add up over time, so these are not figures per second.']}}");
    expect(diff(growth, growth, request), "{'functions': [{'new': {'self_bytes': 500}}]}");
}

TEST(a_small_loss_is_not_taken_for_a_huge_gain)
{
    AUTO_PROFILE struct profile *profile = with_bytes(METRIC_GROWTH, 5000, UINT64_MAX);
    profile->modules.items[1].lacks_names = true;
    sketch_select(profile, "{'metric': 'growth'}");
    assert_false(has_note(profile, "lacks symbols"));
    expect(answer_symbols(profile, NULL, &error),
           "{'modules': [{'self_bytes': 5000}, {'self_bytes': -1}]}");
}

TEST(about_one_chance_change_in_twenty_is_not_marked_as_noise)
{
    uint64_t seed = 3;
    int unmarked = 0;
    for (int round = 0; round < 1000; round++) {
        AUTO_PROFILE struct profile *base = sketch_new(), *new = sketch_new();
        uint64_t hits[2] = {0};
        for (int sample = 0; sample < 4000; sample++)
            hits[sample % 2] += random_below(&seed, 20) == 0;
        sketch_samples(base, NOBODY, "f", hits[0]);
        sketch_samples(new, NOBODY, "f", hits[1]);
        json_auto_t *answer = diff(base, new, "{}");
        unmarked += json_is_false(json_object_get(answer, "total_within_noise"));
    }
    assert_in_range(unmarked, 20, 70);
}

TEST(base_options_replace_the_window_and_the_labels)
{
    json_auto_t *request = sketch_json(
        "{'command': 'diff', 'base': 'a', 'new': 'b', 'last': 60, 'labels': ['v=2'], 'thread': 't',"
        " 'base_to': 5, 'base_labels': ['v=1'], 'functions': 'f'}");
    static const char *const wanted[DIFF_SIDES] = {
        "{'target': 'a', 'to': 5, 'labels': ['v=1'], 'thread': 't'}",
        "{'target': 'b', 'last': 60, 'labels': ['v=2'], 'thread': 't'}"};
    for (int side = 0; side < DIFF_SIDES; side++) {
        json_auto_t *got = diff_side_request(request, side, &error),
                    *one = sketch_json(wanted[side]);
        assert_true(json_equal(got, one));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(graph_lists_functions_by_self_time_and_then_arcs),
        cmocka_unit_test(threads_and_processes_come_busiest_first),
        cmocka_unit_test(diff_matches_names_across_builds_and_marks_noise),
        cmocka_unit_test(rates_use_the_time_for_which_calls_were_counted),
        cmocka_unit_test(a_heap_is_not_divided_by_the_length_of_its_window),
        cmocka_unit_test(a_small_loss_is_not_taken_for_a_huge_gain),
        cmocka_unit_test(about_one_chance_change_in_twenty_is_not_marked_as_noise),
        cmocka_unit_test(base_options_replace_the_window_and_the_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
