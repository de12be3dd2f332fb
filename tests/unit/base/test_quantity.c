/* Durations and sizes, as people type them and as they are shown. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/array.h"
#include "lib/base/quantity.h"
#include "lib/base/scan.h"

struct spelling {
    const char *text;
    int64_t value;
};

static void assert_refusal(const struct error *error, const char *text, const char *example)
{
    assert_string_equal(error->code, ERROR_USAGE);
    assert_non_null(strstr(error->message, text));
    assert_non_null(strstr(error->message, example));
}

static void durations_are_read_as_typed(void **state)
{
    (void)state;
    static const struct spelling cases[] = {
        {"500ms", BILLION / 2},         {"30s", 30 * BILLION},
        {"2 min", 120 * BILLION},       {"5M", 300 * BILLION},
        {"1h30m", 5400 * BILLION},      {" 1 Hour 30 MINUTES\t", 5400 * BILLION},
        {"1.5h", 5400 * BILLION},       {".25s", BILLION / 4},
        {"7\u00a0d", 604800 * BILLION}, {"1w", 604800 * BILLION},
        {"15\u00b5s", 15000},           {"0s", 0},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct error error;
        int64_t ns = -1;
        assert_true(duration_parse(cases[i].text, &ns, &error));
        assert_int_equal(ns, cases[i].value);
    }
}

static void bad_durations_are_quoted_with_an_example(void **state)
{
    (void)state;
    static const char *const texts[] = {"",
                                        "soon",
                                        "s",
                                        "-5s",
                                        "1h30",
                                        "5 months",
                                        "1,5h",
                                        "1e3s",
                                        "1:30",
                                        "5s ago",
                                        "1.s",
                                        "5mo",
                                        "300000d",
                                        "99999999999999999999999s",
                                        "100000d 100000d"};
    struct error error;
    int64_t ns = 42;
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        assert_false(duration_parse(texts[i], &ns, &error));
        assert_refusal(&error, texts[i], "1h30m");
    }
    assert_false(duration_parse(" 15 ", &ns, &error));
    assert_refusal(&error, "' 15 ' needs a unit", "15s, 15m");
    assert_int_equal(ns, 42);
}

static void sizes_count_in_thousands_unless_they_say_otherwise(void **state)
{
    (void)state;
    static const struct spelling cases[] = {
        {"500M", 500000000},  {"1 GB", BILLION}, {"1.5gb", 1500000000}, {"64k", 64000},
        {"2 GiB", 2LL << 30}, {"0.5Ki", 512},    {" 4096 ", 4096},      {"3 TB", 3000 * BILLION},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        struct error error;
        uint64_t bytes = 0;
        assert_true(size_parse(cases[i].text, &bytes, &error));
        assert_int_equal(bytes, cases[i].value);
    }
}

static void bad_sizes_are_quoted_with_an_example(void **state)
{
    (void)state;
    static const char *const texts[] = {"",      "lots",  "-1G",  "1.5",       "1,5G",
                                        "1,000", "1G 1M", "1 GX", "99999999T", "50%"};
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        struct error error;
        uint64_t bytes = 0;
        assert_false(size_parse(texts[i], &bytes, &error));
        assert_refusal(&error, texts[i], "500M");
    }
}

static void formats_round_into_the_next_unit(void **state)
{
    (void)state;
    static const struct spelling durations[] = {
        {"0s", -1},
        {"999ns", 999},
        {"250ms", BILLION / 4},
        {"1s", BILLION - 1},
        {"2.5s", 5 * BILLION / 2},
        {"42s", 42 * BILLION + 1000},
        {"1m", 60 * BILLION - 1},
        {"1m1s", 61 * BILLION},
        {"59m59s", 3599 * BILLION},
        {"1h", 3600 * BILLION - 1},
        {"1h30m", 5400 * BILLION},
        {"1d", 86399 * BILLION},
        {"7d1h", 608400 * BILLION},
        {"106752d", INT64_MAX},
    };
    for (size_t i = 0; i < LENGTH_OF(durations); i++) {
        struct short_text shown = duration_format(durations[i].value);
        assert_string_equal(shown.text, durations[i].text);
    }
    static const struct spelling sizes[] = {
        {"0 B", 0}, {"999 B", 999}, {"1 MB", 999999}, {"1.5 GB", 1500000000}, {"10 kB", 9960}};
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        struct short_text shown = size_format((uint64_t)sizes[i].value);
        assert_string_equal(shown.text, sizes[i].text);
    }
}

static void what_is_shown_reads_back_within_its_rounding(void **state)
{
    (void)state;
    for (int64_t value = 1; value < INT64_MAX / 2; value += value / 7 + 1) {
        struct error error;
        int64_t ns = 0;
        uint64_t bytes = 0;
        assert_true(duration_parse(duration_format(value).text, &ns, &error));
        assert_in_range(ns, value - value / 20, value + value / 20);
        assert_true(size_parse(size_format((uint64_t)value).text, &bytes, &error));
        assert_in_range(bytes, value - value / 20, value + value / 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_as_typed),
        cmocka_unit_test(bad_durations_are_quoted_with_an_example),
        cmocka_unit_test(sizes_count_in_thousands_unless_they_say_otherwise),
        cmocka_unit_test(bad_sizes_are_quoted_with_an_example),
        cmocka_unit_test(formats_round_into_the_next_unit),
        cmocka_unit_test(what_is_shown_reads_back_within_its_rounding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
