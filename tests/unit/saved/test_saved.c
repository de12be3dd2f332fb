/* Saved profiles come back whole, and damaged ones are refused. */
#include "lib/analysis/answers.h"
#include "lib/base/cleanup.h"
#include "lib/saved/body.h"
#include "lib/saved/saved.h"
#include "tests/unit/support/sketch.h"
#include "tests/unit/support/unit.h"

enum { VERSION_OFFSET = 12 };

static struct error error;

static void encode_random(struct buffer *bytes, uint64_t seed)
{
    AUTO_PROFILE struct profile *profile = sketch_random(seed);
    REQUIRE(saved_encode(bytes, profile, &error));
}

static void expect_refusal(const void *bytes, size_t size, const char *reason)
{
    AUTO_PROFILE struct profile *profile = saved_decode(bytes, size, "x.gprof", &error);
    assert_null(profile);
    assert_string_equal(error.code, ERROR_BAD_FILE);
    assert_true(strstr(error.message, "x.gprof") && strstr(error.message, reason));
}

TEST(a_profile_gives_the_same_answers_after_saving)
{
    static const char *const names[] = {"graph", "threads", "annotate", "profile"};
    for (uint64_t seed = 0; seed < 50; seed++) {
        AUTO_PROFILE struct profile *before = sketch_random(seed);
        sketch_select(before,
                      seed % 2 ? "{'metric': 'wall', 'inline': true, 'names': 'short'}" : "{}");
        AUTO_BUFFER struct buffer bytes = {0};
        REQUIRE(saved_encode(&bytes, before, &error));
        AUTO_PROFILE struct profile *after = saved_decode(bytes.data, bytes.size, "x", &error);
        REQUIRE(after);
        for (size_t i = 0; i < LENGTH_OF(names); i++) {
            json_auto_t *wanted = answer_find(names[i])->build(before, NULL, &error);
            json_auto_t *got = answer_find(names[i])->build(after, NULL, &error);
            assert_true(got && json_equal(got, wanted));
        }
    }
}

TEST(a_module_keeps_its_kind)
{
    AUTO_PROFILE struct profile *before = sketch_random(1);
    before->modules.items[0].kind = 300;
    AUTO_BUFFER struct buffer bytes = {0};
    REQUIRE(saved_encode(&bytes, before, &error));
    AUTO_PROFILE struct profile *after = saved_decode(bytes.data, bytes.size, "x", &error);
    REQUIRE(after);
    assert_int_equal(after->modules.items[0].kind, 300);
}

TEST(every_cut_and_every_changed_byte_is_noticed)
{
    AUTO_BUFFER struct buffer bytes = {0};
    encode_random(&bytes, 1);
    for (size_t at = 0; at < bytes.size; at++) {
        expect_refusal(bytes.data, at, at ? "cut short" : "empty");
        bytes.data[at] ^= 0x10;
        expect_refusal(bytes.data, bytes.size, "");
        bytes.data[at] ^= 0x10;
    }
    expect_refusal(bytes.data, bytes.size + 1, "after its end");
}

TEST(other_files_and_versions_are_explained)
{
    AUTO_BUFFER struct buffer bytes = {0};
    encode_random(&bytes, 1);
    bytes.data[VERSION_OFFSET] = 2;
    expect_refusal(bytes.data, bytes.size, "version 2");
    expect_refusal("gmon\1\0\0\0", 8, "gprofctl report");
    expect_refusal("hello\n", 6, "not a profile");
}

static bool body_is_accepted(const struct buffer *body)
{
    AUTO_PROFILE struct profile *profile = profile_new();
    REQUIRE(profile);
    struct reader in = reader_of(body->data, body->size);
    if (saved_read_body(&in, profile))
        return false;
    sketch_select(profile,
                  "{'inline': true, 'ignore': ['b'], 'labels': ['v=1'], 'names': 'short'}");
    json_auto_t *graph = answer_graph(profile, NULL, &error);
    assert_non_null(graph);
    return true;
}

TEST(a_wrong_body_behind_a_right_checksum_is_refused_or_harmless)
{
    uint64_t seed = 4;
    AUTO_PROFILE struct profile *profile = sketch_random(seed);
    AUTO_BUFFER struct buffer body = {0};
    saved_write_body(&body, profile);
    REQUIRE(body.size);
    size_t accepted = 0;
    for (size_t at = 0; at < body.size; at++) {
        char original = body.data[at];
        body.data[at] = (char)random_below(&seed, at % 2 ? 256 : 16);
        accepted += body_is_accepted(&body);
        body.data[at] = original;
    }
    assert_in_range(accepted, 1, body.size - 1);
}

static struct profile *read_with_section(const char *section, size_t size)
{
    AUTO_PROFILE struct profile *plain = sketch_new();
    sketch_samples(plain, NOBODY, "main", 3);
    AUTO_BUFFER struct buffer body = {0};
    saved_write_body(&body, plain);
    buffer_append(&body, section, size);
    AUTO_PROFILE struct profile *profile = profile_new();
    REQUIRE(profile);
    struct reader in = reader_of(body.data, body.size);
    return saved_read_body(&in, profile) ? NULL : TAKE(profile);
}

TEST(sections_and_metrics_of_a_later_release_are_skipped_with_a_note)
{
    enum { LATER_METRIC = 99 };
    const char sections[][8] = {{100, 6, 'l', 'a', 't', 'e', 'r', '!'},
                                {SAVED_ADDED_SAMPLES, 6, 0, 0, 0, LATER_METRIC, 5, 1}};
    for (size_t i = 0; i < LENGTH_OF(sections); i++) {
        AUTO_PROFILE struct profile *profile = read_with_section(sections[i], sizeof sections[i]);
        REQUIRE(profile);
        assert_int_equal(profile->samples.count, 1);
        assert_true(has_note(profile, "later release"));
    }
}

TEST(an_optional_section_is_read_and_none_may_come_twice)
{
    const char wall[] = {SAVED_ADDED_SAMPLES, 6, 0, 0, 0, METRIC_WALL, 5, 1};
    AUTO_PROFILE struct profile *profile = read_with_section(wall, sizeof wall);
    REQUIRE(profile && profile->samples.count == 2);
    assert_int_equal(profile->samples.items[1].amount, 5);
    assert_int_equal(profile->notes.count, 0);
    assert_null(read_with_section((char[]){SAVED_BLOCK_LINES, 0}, 2));
    assert_null(read_with_section((char[]){SAVED_ADDED_METRIC, 1, METRIC_CALLS}, 3));
}

TEST(totals_that_would_overflow_are_refused)
{
    AUTO_PROFILE struct profile *profile = sketch_new();
    sketch_calls(profile, NOBODY, "a", "b", INT64_MAX);
    sketch_calls(profile, NOBODY, "c", "b", INT64_MAX);
    AUTO_BUFFER struct buffer bytes = {0};
    REQUIRE(saved_encode(&bytes, profile, &error));
    expect_refusal(bytes.data, bytes.size, "calls");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_gives_the_same_answers_after_saving),
        cmocka_unit_test(a_module_keeps_its_kind),
        cmocka_unit_test(every_cut_and_every_changed_byte_is_noticed),
        cmocka_unit_test(other_files_and_versions_are_explained),
        cmocka_unit_test(a_wrong_body_behind_a_right_checksum_is_refused_or_harmless),
        cmocka_unit_test(sections_and_metrics_of_a_later_release_are_skipped_with_a_note),
        cmocka_unit_test(an_optional_section_is_read_and_none_may_come_twice),
        cmocka_unit_test(totals_that_would_overflow_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
