/* Where a snapshot puts samples and calls, for profiles that no short real run would give. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/gmon/reader.h"
#include "lib/gmon/snapshot.h"

enum { PROGRAM, LIBRARY, ENTRY = 0x1000, FIRST = 0x1100, SECOND = 0x1121, COLD = 0x1400 };

static const uint64_t period_ns = 10000000;

static void add_module(struct profile *profile, const char *path)
{
    struct module_key key = {{(uint8_t)profile->modules.count}};
    uint32_t id = profile_module(profile, &key, path);
    struct profile_module *module = &profile->modules.items[id];
    module->executable = !strstr(path, ".so");
    module->text_start = module->entry = ENTRY;
    module->text_end = 0x2000;
}

static struct profile *new_profile(void)
{
    struct profile *profile = profile_new();
    assert_non_null(profile);
    profile->rate_hz = 100;
    add_module(profile, "/bin/program");
    add_module(profile, "/lib/libwork.so.1");
    return profile;
}

static uint32_t locate(struct profile *profile, uint32_t module, const char *name, uint64_t start,
                       uint64_t address)
{
    struct profile_frame frame = {.function = profile_function(profile, name, module)};
    profile->functions.items[frame.function].address = start;
    uint32_t id = profile_location(profile, module, address);
    profile->locations.items[id].first_frame = (uint32_t)profile->frames.count;
    profile->locations.items[id].frame_count = 1;
    assert_true(ARRAY_PUSH(&profile->frames, frame));
    return id;
}

static void spend(struct profile *profile, uint32_t location, uint64_t ns)
{
    struct sample_key key = {profile_stack(profile, NO_ID, location), NO_ID, 0, METRIC_CPU};
    profile_add_sample(profile, key, ns, 1);
}

static struct snapshot_summary take_snapshot(const struct profile *profile, struct gmon *gmon)
{
    struct error error;
    struct snapshot_summary summary = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    assert_true(snapshot_write_module(profile, PROGRAM, &bytes, &summary, &error));
    assert_true(gmon_parse(gmon, bytes.data, bytes.size, "snapshot", &error));
    return summary;
}

/* As gprof would give them to a function from `start` up to `end`. */
static uint64_t samples_between(const struct gmon *gmon, uint64_t start, uint64_t end)
{
    uint64_t count = 0;
    ARRAY_EACH (bin, &gmon->bins) {
        uint64_t unit =
            gmon_bin_start(&gmon->histograms.items[bin->key.histogram].key, bin->key.number);
        count += unit >= start / GMON_UNIT && unit < end / GMON_UNIT ? bin->count : 0;
    }
    return count;
}

static void test_samples_stay_with_their_function(void **state)
{
    (void)state;
    AUTO_PROFILE struct profile *profile = new_profile();
    spend(profile, locate(profile, PROGRAM, "first", FIRST, SECOND - 1), 100000 * period_ns);
    spend(profile, locate(profile, PROGRAM, "first", FIRST, COLD), 20 * period_ns);
    spend(profile, locate(profile, PROGRAM, "second", SECOND, SECOND), 3 * period_ns);
    spend(profile, locate(profile, PROGRAM, "[program+0x1200]", 0x1200, 0x1204), 4 * period_ns);
    spend(profile, locate(profile, LIBRARY, "work", FIRST, FIRST), 50 * period_ns);

    AUTO_GMON struct gmon gmon = {0};
    struct snapshot_summary summary = take_snapshot(profile, &gmon);
    assert_int_equal(samples_between(&gmon, FIRST, SECOND), 100020);
    assert_int_equal(samples_between(&gmon, SECOND, UINT64_MAX), 3);
    assert_int_equal(summary.inside_ns, 100023 * period_ns);
    assert_int_equal(summary.outside_ns, 54 * period_ns);
}

static void test_parts_of_a_sample_add_up(void **state)
{
    (void)state;
    AUTO_PROFILE struct profile *profile = new_profile();
    for (uint64_t i = 0; i < 30; i++)
        spend(profile, locate(profile, PROGRAM, "first", FIRST, FIRST + i), period_ns * 4 / 10);
    AUTO_GMON struct gmon gmon = {0};
    take_snapshot(profile, &gmon);
    assert_int_equal(samples_between(&gmon, FIRST, SECOND), 12);
}

static void test_calls_from_outside_come_from_the_entry_point(void **state)
{
    (void)state;
    AUTO_PROFILE struct profile *profile = new_profile();
    uint32_t callback = locate(profile, PROGRAM, "first", FIRST, FIRST + 9);
    uint32_t sorter = locate(profile, LIBRARY, "work", SECOND, SECOND + 9);
    profile_add_arc(profile, (struct arc_key){sorter, callback, 1, 0}, UINT32_MAX);
    profile_add_arc(profile, (struct arc_key){sorter, callback, 2, 0}, 5);
    profile_add_arc(profile, (struct arc_key){callback, sorter, 1, 0}, 7);

    AUTO_GMON struct gmon gmon = {0};
    assert_int_equal(take_snapshot(profile, &gmon).calls_from_outside, UINT32_MAX + 5ULL);
    assert_int_equal(gmon.arcs.count, 1);
    assert_int_equal(gmon.arcs.items[0].key.caller, ENTRY);
    assert_int_equal(gmon.arcs.items[0].key.callee, FIRST);
    assert_int_equal(gmon.arcs.items[0].count, UINT32_MAX + 5ULL);
}

static uint32_t module_named(const struct profile *profile, const char *wanted, const char *code)
{
    struct error error = {0};
    uint32_t module = NO_ID;
    assert_int_equal(snapshot_find_module(profile, wanted, &module, &error), !*code);
    assert_string_equal(error.code, code);
    return module;
}

static void test_modules_are_found_by_name_or_by_work(void **state)
{
    (void)state;
    AUTO_PROFILE struct profile *profile = new_profile();
    add_module(profile, "/bin/busier");
    spend(profile, locate(profile, 2, "first", FIRST, FIRST), period_ns);
    assert_int_equal(module_named(profile, NULL, ""), 2);
    assert_int_equal(module_named(profile, "libwork", ""), LIBRARY);
    assert_int_equal(module_named(profile, "libwork.so", ""), LIBRARY);
    module_named(profile, "libwor", ERROR_NOT_FOUND);

    add_module(profile, "/opt/libwork.so.1");
    module_named(profile, "libwork.so.1", ERROR_AMBIGUOUS);
    assert_int_equal(module_named(profile, "/opt/libwork.so.1", ""), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_samples_stay_with_their_function),
        cmocka_unit_test(test_parts_of_a_sample_add_up),
        cmocka_unit_test(test_calls_from_outside_come_from_the_entry_point),
        cmocka_unit_test(test_modules_are_found_by_name_or_by_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
