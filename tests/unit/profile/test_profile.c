/* Building a profile: what is the same gets the same id, and is summed. */
#include "lib/profile/profile.h"
#include "tests/unit/support/unit.h"

TEST(equal_stacks_share_their_nodes_and_their_samples)
{
    AUTO_PROFILE struct profile *profile = profile_new();
    REQUIRE(profile);
    uint32_t module = profile_module(profile, &(struct module_key){{1}}, "/bin/a");
    for (uint64_t i = 0; i < 6; i++) {
        uint32_t root = profile_stack(profile, NO_ID, profile_location(profile, module, 0x10));
        uint32_t leaf =
            profile_stack(profile, root, profile_location(profile, module, 0x20 + i % 2));
        assert_true(root < leaf);
        profile_add_sample(profile, (struct sample_key){leaf, NO_ID, 0, METRIC_CPU}, 10, 1);
        profile_add_arc(profile, (struct arc_key){0, 1, NO_ID, 0}, UINT32_MAX);
    }
    assert_int_equal(profile->stacks.count, 3);
    assert_int_equal(profile->samples.count, 2);
    assert_int_equal(profile->samples.items[1].amount, 30);
    assert_int_equal(profile->arcs.items[0].count, 6 * (uint64_t)UINT32_MAX);
    assert_false(profile->failed);
}

TEST(a_function_is_one_name_at_one_path)
{
    AUTO_PROFILE struct profile *profile = profile_new();
    REQUIRE(profile);
    uint32_t built = profile_module(profile, &(struct module_key){{1}}, "/bin/a");
    uint32_t rebuilt = profile_module(profile, &(struct module_key){{2}}, "/bin/a");
    uint32_t other = profile_module(profile, &(struct module_key){{3}}, "/bin/b");
    uint32_t function = profile_function(profile, "main", built);
    assert_int_equal(profile_function(profile, "main", rebuilt), function);
    assert_int_not_equal(profile_function(profile, "main", other), function);
    assert_int_equal(profile->functions.items[function].module, built);
}

TEST(labels_have_no_order_and_notes_no_repeats)
{
    AUTO_PROFILE struct profile *profile = profile_new();
    REQUIRE(profile);
    struct profile_label one[] = {{1, 2}, {3, 4}}, other[] = {{3, 4}, {1, 2}};
    assert_int_equal(profile_label_set(profile, one, 2), 1);
    assert_int_equal(profile_label_set(profile, other, 2), 1);
    assert_int_equal(profile_label_set(profile, NULL, 0), 0);
    for (int i = 0; i < 4; i++)
        profile_note(profile, "note %d", i % 2);
    assert_int_equal(profile->notes.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_stacks_share_their_nodes_and_their_samples),
        cmocka_unit_test(a_function_is_one_name_at_one_path),
        cmocka_unit_test(labels_have_no_order_and_notes_no_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
