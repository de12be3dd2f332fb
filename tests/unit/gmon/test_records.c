/* What the gmon.out writer writes, the reader reads back, however large the counts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/gmon/reader.h"

static void write_samples(struct buffer *out, uint64_t text_end, const struct gmon_sample *samples,
                          size_t count)
{
    struct gmon_writer writer;
    gmon_write_begin(&writer, gmon_output_to_buffer, out);
    gmon_write_histogram(&writer, 0x1000, text_end, 100, samples, count);
    assert_true(gmon_write_end(&writer));
}

static void parse(struct gmon *gmon, const struct buffer *bytes)
{
    struct error error = {0};
    if (!gmon_parse(gmon, bytes->data, bytes->size, "test.out", &error))
        fail_msg("%s", error.message);
}

static uint64_t samples_at(const struct gmon *gmon, uint64_t address)
{
    uint64_t count = 0;
    ARRAY_EACH (bin, &gmon->bins)
        if (gmon_bin_start(&gmon->histograms.items[bin->key.histogram].key, bin->key.number) ==
            address / GMON_UNIT)
            count += bin->count;
    return count;
}

static void test_full_bins_spill_into_more_records(void **state)
{
    (void)state;
    const struct gmon_sample samples[] = {
        {0xfff, 9},      {0x1000, 65535}, {0x1002, 65536},   {0x1004, 40000},
        {0x1005, 40000}, {0x1800, 1},     {0x1fff, 3000000}, {0x2000, 9},
    };
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_GMON struct gmon gmon = {0};
    write_samples(&bytes, 0x2000, samples, LENGTH_OF(samples));
    parse(&gmon, &bytes);

    assert_int_equal(samples_at(&gmon, 0x1000), 65535);
    assert_int_equal(samples_at(&gmon, 0x1002), 65536);
    assert_int_equal(samples_at(&gmon, 0x1004), 80000);
    assert_int_equal(samples_at(&gmon, 0x1800), 1);
    assert_int_equal(samples_at(&gmon, 0x1ffe), 3000000);
    assert_int_equal(gmon.bins.count, 5);
    assert_int_equal(gmon.records[GMON_HISTOGRAM], 2 + 1 + 46);
}

static void test_no_samples_still_make_a_histogram(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_GMON struct gmon gmon = {0};
    write_samples(&bytes, 0x2000, NULL, 0);
    parse(&gmon, &bytes);
    assert_int_equal(gmon.histograms.count, 1);
    assert_int_equal(gmon.bins.count, 0);
}

static void test_a_huge_program_makes_a_small_file(void **state)
{
    (void)state;
    const struct gmon_sample samples[] = {{0x1234, 5}, {200 << 20, 7}};
    AUTO_BUFFER struct buffer bytes = {0};
    write_samples(&bytes, 250 << 20, samples, LENGTH_OF(samples));
    assert_in_range(bytes.size, 1, 70000);
}

static void test_counts_pass_32_bits_and_survive_summing(void **state)
{
    (void)state;
    const uint64_t calls = 3 * UINT64_C(0xffffffff) + 17;
    AUTO_BUFFER struct buffer bytes = {0}, summed = {0};
    struct gmon_writer writer;
    gmon_write_begin(&writer, gmon_output_to_buffer, &bytes);
    gmon_write_histogram(&writer, 0x1000, 0x2000, 100, &(struct gmon_sample){0x1010, 60000}, 1);
    gmon_write_arc(&writer, 0x1010, 0x1020, calls);
    gmon_write_block(&writer, 0x1030, calls);
    assert_true(gmon_write_end(&writer));

    struct error error;
    AUTO_GMON struct gmon one = {0}, sum = {0}, again = {0};
    parse(&one, &bytes);
    assert_true(gmon_add(&sum, &one, &error) && gmon_add(&sum, &one, &error));
    assert_true(gmon_encode(&sum, &summed, &error));
    parse(&again, &summed);
    assert_int_equal(samples_at(&again, 0x1010), 120000);
    assert_int_equal(again.arcs.count, 1);
    assert_int_equal(again.arcs.items[0].count, 2 * calls);
    assert_int_equal(again.blocks.items[0].count, 2 * calls);
}

static void test_every_cut_inside_a_record_is_refused(void **state)
{
    (void)state;
    AUTO_BUFFER struct buffer bytes = {0};
    struct gmon_writer writer;
    gmon_write_begin(&writer, gmon_output_to_buffer, &bytes);
    gmon_write_histogram(&writer, 0x1000, 0x2000, 100, NULL, 0);
    gmon_write_arc(&writer, 0x1010, 0x1020, 1);
    gmon_write_block(&writer, 0x1030, 1);
    assert_true(gmon_write_end(&writer));

    size_t accepted = 0;
    for (size_t size = 0; size < bytes.size; size++) {
        struct error error;
        AUTO_GMON struct gmon gmon = {0};
        if (gmon_parse(&gmon, bytes.data, size, "cut.out", &error))
            accepted++;
        else
            assert_non_null(strstr(error.message, "cut.out"));
    }
    assert_int_equal(accepted, 2); /* after the histogram, and after the arc */
}

static bool fail_and_count(void *attempts, const void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
    ++*(int *)attempts;
    return false;
}

static void test_writing_stops_at_the_first_failure(void **state)
{
    (void)state;
    int attempts = 0;
    struct gmon_writer writer;
    gmon_write_begin(&writer, fail_and_count, &attempts);
    gmon_write_arc(&writer, 0x1010, 0x1020, UINT64_MAX);
    assert_false(gmon_write_end(&writer));
    assert_int_equal(attempts, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_full_bins_spill_into_more_records),
        cmocka_unit_test(test_no_samples_still_make_a_histogram),
        cmocka_unit_test(test_a_huge_program_makes_a_small_file),
        cmocka_unit_test(test_counts_pass_32_bits_and_survive_summing),
        cmocka_unit_test(test_every_cut_inside_a_record_is_refused),
        cmocka_unit_test(test_writing_stops_at_the_first_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
