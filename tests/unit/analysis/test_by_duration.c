/* Selections by the timed call that a sample was taken in. */
#include "common/durations.h"
#include "common/own_labels.h"
#include "lib/analysis/answers.h"
#include "lib/base/clock.h"
#include "lib/base/fields.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

static uint32_t timed_stack(struct profile *profile, uint32_t rest, uint64_t number)
{
    uint32_t marker = profile_location(profile, NO_ID, WIRE_NUMBER(number));
    profile->locations.items[marker].frame_count = 1;
    return profile_stack(profile, profile_stack(profile, rest, marker), 0);
}

/* One call of `handle`, and the copies of its wall samples. */
static void add_call(struct profile *profile, const char *labels, int64_t ms, uint64_t samples)
{
    uint64_t ns = (uint64_t)(ms * MILLISECOND);
    sketch_samples(profile, (struct owner){"main", labels, METRIC_WALL}, "handle", samples);
    struct sample_key key = {timed_stack(profile, 0, duration_step(ns)), 0,
                             (uint32_t)profile->label_sets.entries.count - 1, METRIC_WALL_IN_CALLS};
    profile_add_sample(profile, key, samples * SKETCH_PERIOD_NS, samples);
    key.stack = timed_stack(profile, NO_ID, duration_bucket(ns));
    key.metric = METRIC_LATENCY;
    profile_add_sample(profile, key, ns, 1);
}

static struct profile *three_calls(const char *selection)
{
    struct profile *profile = sketch_new();
    add_call(profile, STATE_LABEL "=" STATE_RUNNING, 2250, 1);
    add_call(profile, STATE_LABEL "=" STATE_BLOCKED, 2390, 10);
    add_call(profile, STATE_LABEL "=" STATE_QUEUED, 5000, 100);
    sketch_select(profile, selection);
    return profile;
}

static long long samples_of(const struct profile *profile)
{
    json_auto_t *summary = answer_summary(profile);
    return field_integer(summary, "samples");
}

TEST(limits_are_exact_or_noted)
{
    static const struct {
        const char *selection;
        long long samples;
        const char *note;
    } cases[] = {
        {"{'metric': 'wall', 'slower_than': 2.3}", 110, NULL},
        {"{'metric': 'wall', 'faster_than': 2.3}", 1, NULL},
        {"{'metric': 'wall', 'slower_than': 2.35}", 110, "calls of at least 2.3s"},
        {"{'metric': 'wall', 'faster_than': 2.35}", 1, "calls of under 2.3s"},
        {"{'metric': 'wall', 'slower_than': 9}", 0, "took that long"},
        {"{'metric': 'wall', 'faster_than': 1}", 0, "was that short"},
        {"{'metric': 'wall', 'slower_than': 3, 'faster_than': 4}", 0, "within those limits"},
        {"{'metric': 'wall', 'inside': 'other'}", 0, "matches --inside \"other\""},
        {"{'inside': 'handle'}", 0, "try --metric wall"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        AUTO_PROFILE struct profile *profile = three_calls(cases[i].selection);
        assert_int_equal(samples_of(profile), cases[i].samples);
        assert_true(cases[i].note ? has_note(profile, cases[i].note) : !profile->notes.count);
    }
}

TEST(a_state_still_holds_when_a_saved_profile_is_narrowed_again)
{
    AUTO_PROFILE struct profile *profile = three_calls("{'state': 'blocked'}");
    sketch_select(profile, "{'metric': 'wall', 'slower_than': 1}");
    assert_int_equal(samples_of(profile), 10);
}

TEST(latency_says_that_a_state_does_not_narrow_it)
{
    AUTO_PROFILE struct profile *profile = three_calls("{'state': 'blocked'}");
    struct error error;
    json_auto_t *request = sketch_json("{'state': 'blocked'}");
    json_auto_t *answer = answer_latency(profile, request, &error);
    const char *note = json_string_value(json_array_get(json_object_get(answer, "notes"), 0));
    assert_true(note && strstr(note, "--state does not narrow"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_are_exact_or_noted),
        cmocka_unit_test(a_state_still_holds_when_a_saved_profile_is_narrowed_again),
        cmocka_unit_test(latency_says_that_a_state_does_not_narrow_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
