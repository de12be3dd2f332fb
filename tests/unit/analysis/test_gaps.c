/* The notes on time that could not be seen, followed or named. */
#include "lib/analysis/select/gaps.h"
#include "lib/symbols/names/names.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

static uint32_t marker(struct profile *profile, enum wire_marker which, const char *name)
{
    uint32_t location = profile_location(profile, NO_ID, which);
    struct profile_frame frame = {.function = profile_function(profile, name, NO_ID)};
    profile->locations.items[location].first_frame = (uint32_t)profile->frames.count;
    profile->locations.items[location].frame_count = 1;
    assert_true(ARRAY_PUSH(&profile->frames, frame));
    return location;
}

static void add_time(struct profile *profile, uint32_t stack, uint32_t thread, uint64_t periods)
{
    profile_add_sample(profile, (struct sample_key){.stack = stack, .thread = thread},
                       periods * SKETCH_PERIOD_NS, periods);
}

/* Its first location is `work`, in libwork.so. */
static struct profile *with_ordinary_time(uint64_t periods)
{
    struct profile *profile = sketch_new();
    sketch_samples(profile, (struct owner){.thread = "main"}, "work@/lib/libwork.so", periods);
    return profile;
}

static struct profile *with_leaf(enum wire_marker which, uint32_t thread, uint64_t periods,
                                 uint64_t other_periods)
{
    struct profile *profile = with_ordinary_time(other_periods);
    add_time(profile, profile_stack(profile, NO_ID, marker(profile, which, "[marker]")), thread,
             periods);
    profile_note_gaps(profile);
    return profile;
}

TEST(a_tenth_passes_and_more_is_explained)
{
    AUTO_PROFILE struct profile *tenth = with_leaf(WIRE_MARKER_UNKNOWN, 0, 10, 90);
    AUTO_PROFILE struct profile *more = with_leaf(WIRE_MARKER_UNKNOWN, 0, 11, 89);
    assert_int_equal(tenth->notes.count, 0);
    assert_true(has_note(more, "[unknown] has 11%") && has_note(more, "JIT"));
}

TEST(unsampled_time_gets_its_likely_cause)
{
    AUTO_PROFILE struct profile *little = with_leaf(WIRE_MARKER_UNSAMPLED, 0, 1, 1);
    AUTO_PROFILE struct profile *brief = with_leaf(WIRE_MARKER_UNSAMPLED, NO_ID, 50, 50);
    AUTO_PROFILE struct profile *bursts = with_leaf(WIRE_MARKER_UNSAMPLED, 0, 50, 50);
    assert_true(has_note(little, "too little CPU time"));
    assert_true(has_note(brief, "RTLD_DEEPBIND"));
    assert_true(has_note(bursts, "between the kernel's ticks"));
}

static struct profile *with_truncated_stack(size_t depth, bool reaches_start)
{
    struct profile *profile = sketch_new();
    sketch_samples(profile, (struct owner){.thread = "main"}, "start;work@/lib/libwork.so", 50);
    uint32_t start = 0, work = 1;
    uint32_t stack =
        profile_stack(profile, NO_ID, marker(profile, WIRE_MARKER_TRUNCATED, "[truncated]"));
    while (--depth)
        stack = profile_stack(profile, stack, reaches_start ? start : work);
    add_time(profile, stack, 0, 50);
    profile_note_gaps(profile);
    return profile;
}

TEST(truncated_stacks_name_the_module_or_the_limit)
{
    AUTO_PROFILE struct profile *shallow = with_truncated_stack(3, false);
    AUTO_PROFILE struct profile *skipping = with_truncated_stack(3, true);
    AUTO_PROFILE struct profile *deep = with_truncated_stack(WIRE_MAX_DEPTH, false);
    assert_true(has_note(shallow, "has 50%") && has_note(shallow, "stop in /lib/libwork.so"));
    assert_true(has_note(skipping, "a caller on the way may be missing"));
    assert_true(has_note(deep, "limit of 1023 frames"));
}

TEST(a_narrower_selection_drops_the_note)
{
    AUTO_PROFILE struct profile *profile = with_leaf(WIRE_MARKER_UNKNOWN, 0, 50, 50);
    assert_true(has_note(profile, "[unknown]"));
    sketch_select(profile, "{'focus': 'work'}");
    assert_false(has_note(profile, "[unknown]"));
}

TEST(folded_names_shorten_and_match_one_by_one)
{
    const char *name = "int Box<int>::get() const or long Box<long>::get() const or peek(char*)";
    AUTO_BUFFER struct buffer brief = {0};
    name_shorten(&brief, name);
    assert_string_equal(brief.data, "Box::get or peek");
    assert_true(name_matches("peek", name) && name_matches("Box::get", name));
    assert_true(name_matches("long Box<long>::get() const", name) && name_matches(name, name));
    assert_false(name_matches("or", name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tenth_passes_and_more_is_explained),
        cmocka_unit_test(unsampled_time_gets_its_likely_cause),
        cmocka_unit_test(truncated_stacks_name_the_module_or_the_limit),
        cmocka_unit_test(a_narrower_selection_drops_the_note),
        cmocka_unit_test(folded_names_shorten_and_match_one_by_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
