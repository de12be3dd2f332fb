/* Selections, and what they leave of call counts. */
#include <math.h>
#include <stdio.h>

#include "lib/analysis/answers.h"
#include "lib/analysis/select/selection.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

enum { UNKNOWN = -1, ABSENT = -2 };

static struct error error;

static long long calls_of(const struct profile *profile, const char *name)
{
    json_auto_t *flat = answer_flat(profile, NULL, &error);
    const json_t *row = row_named(flat, "functions", name), *calls = json_object_get(row, "calls");
    if (!json_is_integer(calls))
        return row ? UNKNOWN : ABSENT;
    return json_integer_value(calls) + json_integer_value(json_object_get(row, "recursive_calls"));
}

static long hundredths(const struct profile *profile, const char *key)
{
    json_auto_t *summary = answer_summary(profile);
    return lround(json_number_value(json_object_get(summary, key)) * 100);
}

static struct profile *service(const char *selection)
{
    struct profile *profile = sketch_new();
    struct owner old = {"old-worker-pool", "v=1", 0}, new = {"new", "v=2", 0};
    sketch_samples(profile, old, "main;cheap;shared", 8);
    sketch_samples(profile, (struct owner){"new", "v=2,route=/a", 0}, "main;costly+step;shared",
                   16);
    sketch_samples(profile, (struct owner){"new", "v=2,route=/b", 0}, "main;costly", 32);
    sketch_samples(profile, (struct owner){"new", "v=2", METRIC_WALL}, "main;nap", 64);
    sketch_calls(profile, old, "start", "main", 1);
    sketch_calls(profile, old, "main", "cheap", 1);
    sketch_calls(profile, old, "cheap", "shared", 10);
    sketch_calls(profile, new, "main", "costly", 2);
    sketch_calls(profile, new, "costly+step", "shared", 300);
    sketch_calls(profile, new, "shared", "leaf", 900);
    sketch_block(profile, new, "costly", 2);
    sketch_block(profile, new, "shared", 300);
    sketch_select(profile, selection);
    return profile;
}

TEST(each_selection_keeps_its_time_and_its_calls)
{
    static const struct {
        const char *selection;
        long samples;
        long long calls_of_shared;
        size_t threads;
    } cases[] = {
        {"{}", 56, 310, 2},
        {"{'metric': 'wall'}", 64, 310, 2},
        {"{'thread': 'new'}", 48, 300, 1},
        {"{'thread': '100'}", 8, 10, 1},
        {"{'thread': 'old*'}", 8, 10, 1},
        {"{'thread': 'old-worker-pool-7'}", 8, 10, 1},
        {"{'labels': ['v=1']}", 8, 10, 1},
        {"{'labels': ['v=1', 'v=2']}", 56, 310, 2},
        {"{'labels': ['v=2', 'route=/a']}", 16, UNKNOWN, 1},
        {"{'labels': ['v=1', 'route=/a']}", 0, ABSENT, 0},
        {"{'focus': ['cost*']}", 48, 300, 1},
        {"{'focus': ['shared']}", 24, 310, 2},
        {"{'focus': ['cheap', 'costly']}", 56, 310, 2},
        {"{'focus': ['step']}", 0, ABSENT, 0},
        {"{'focus': ['step'], 'inline': true}", 16, 300, 1},
        {"{'ignore': ['costly']}", 8, 10, 2},
        {"{'focus': ['costly'], 'ignore': ['shared']}", 32, ABSENT, 1},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_PROFILE struct profile *profile = service(cases[i].selection);
        long samples = hundredths(profile, "total_seconds");
        long long calls = calls_of(profile, "shared");
        if (samples != cases[i].samples || calls != cases[i].calls_of_shared ||
            profile->threads.count != cases[i].threads)
            fail_msg("%s: %ld samples, %lld calls, %zu threads", cases[i].selection, samples, calls,
                     profile->threads.count);
    }
}

TEST(counts_that_cannot_be_placed_are_unknown)
{
    AUTO_PROFILE struct profile *profile = service("{'focus': ['costly']}");
    assert_int_equal(calls_of(profile, "main"), UNKNOWN);
    assert_int_equal(calls_of(profile, "leaf"), ABSENT);
    assert_true(has_note(profile, "counted by caller"));
    assert_int_equal(profile->blocks.count, 1);
    assert_int_equal(profile->block_lines.count, 1);
}

TEST(thread_times_follow_the_selected_share)
{
    AUTO_PROFILE struct profile *profile = service("{'labels': ['route=/a']}");
    assert_int_equal(hundredths(profile, "user_seconds"), 12);
    assert_int_equal(hundredths(profile, "system_seconds"), 4);
    assert_true(has_note(profile, "estimates") && has_note(profile, "Calls are not shown"));
}

TEST(no_match_says_what_there_is)
{
    static const char *const cases[][2] = {
        {"{'thread': 'nwe'}", "old-worker-pool, new"},
        {"{'labels': ['route=/c']}", "route=/a, route=/b"},
        {"{'ignore': ['cheep']}", "--ignore \"cheep\""},
        {"{'metric': 'wall', 'focus': ['nop']}", "--focus \"nop\""},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_PROFILE struct profile *profile = service(cases[i][0]);
        assert_true(has_note(profile, cases[i][1]));
    }
    AUTO_PROFILE struct profile *empty = sketch_new();
    sketch_select(empty, "{'metric': 'wall'}");
    assert_true(has_note(empty, "set --wall on"));
}

TEST(short_names_merge_without_counting_twice)
{
    AUTO_PROFILE struct profile *profile = sketch_new();
    sketch_samples(profile, NOBODY, "int ns::f<int>(int);int ns::f<long>(long)", 5);
    sketch_calls(profile, NOBODY, "main", "int ns::f<int>(int)", 2);
    sketch_calls(profile, NOBODY, "main", "int ns::f<long>(long)", 3);
    sketch_select(profile, "{'names': 'short', 'focus': ['ns::f']}");
    json_auto_t *flat = answer_flat(profile, NULL, &error);
    const json_t *row = row_named(flat, "functions", "ns::f");
    assert_float_equal(json_number_value(json_object_get(row, "total_seconds")), 0.05, 1e-6);
    assert_int_equal(calls_of(profile, "ns::f"), 5);
}

TEST(malformed_selections_are_refused)
{
    static const char *const wrong[] = {
        "{'metric': 'luck'}", "{'thread': 7}",     "{'labels': ['v']}", "{'labels': ['=1']}",
        "{'focus': [1]}",     "{'inline': 'yes'}", "{'names': 'tiny'}", "{'detail': ['x']}"};
    for (size_t i = 0; i < LENGTH_OF(wrong); i++) {
        json_auto_t *request = sketch_json(wrong[i]);
        struct selection selection;
        assert_false(selection_from_json(&selection, request, &error));
        assert_string_equal(error.code, ERROR_USAGE);
    }
}

enum { FUNCTIONS = 12, STEPS = 40, MAX_DEPTH = 6 };

static const char *const names[FUNCTIONS] = {"a", "b", "c", "d", "e", "f",
                                             "g", "h", "i", "j", "k", "l"};

/* Plays a random program, sampling it now and then, and counts the calls that are truly made under
 * "b" and not under "c". */
static void play(struct profile *profile, uint64_t seed, long long *selected_calls)
{
    char stack[2 * MAX_DEPTH + 2] = "a";
    size_t top = 0;
    for (int step = 0; step < STEPS; step++) {
        if (top && (top / 2 >= MAX_DEPTH || random_below(&seed, 5) < 2)) {
            top -= 2;
            stack[top + 1] = '\0';
            continue;
        }
        uint32_t caller = (uint32_t)(stack[top] - 'a');
        uint32_t callee = (caller + random_below(&seed, 4)) % FUNCTIONS;
        snprintf(stack + top + 1, 3, ";%s", names[callee ? callee : 1]);
        top += 2;
        sketch_calls(profile, NOBODY, names[caller], stack + top, 1);
        selected_calls[stack[top] - 'a'] += strchr(stack, 'b') && !strchr(stack, 'c');
        if (!random_below(&seed, 4))
            sketch_samples(profile, NOBODY, stack, 1);
    }
}

TEST(calls_that_a_focus_shows_are_exact)
{
    int shown = 0;
    for (uint64_t seed = 0; seed < 500; seed++) {
        AUTO_PROFILE struct profile *profile = sketch_new();
        long long truth[FUNCTIONS] = {0};
        play(profile, seed, truth);
        sketch_select(profile, "{'focus': ['b'], 'ignore': ['c']}");
        for (int function = 0; function < FUNCTIONS; function++) {
            long long calls = calls_of(profile, names[function]);
            if (calls >= 0)
                assert_int_equal(calls, truth[function]);
            shown += calls > 0;
        }
    }
    assert_true(shown > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_selection_keeps_its_time_and_its_calls),
        cmocka_unit_test(counts_that_cannot_be_placed_are_unknown),
        cmocka_unit_test(thread_times_follow_the_selected_share),
        cmocka_unit_test(no_match_says_what_there_is),
        cmocka_unit_test(short_names_merge_without_counting_twice),
        cmocka_unit_test(malformed_selections_are_refused),
        cmocka_unit_test(calls_that_a_focus_shows_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
