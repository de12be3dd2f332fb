/* Times as people type them, in zones with and without daylight saving. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/array.h"
#include "lib/base/scan.h"
#include "lib/base/timestamp.h"

/* Rules written out in full, so that no zone database is needed. */
#define PARIS "CET-1CEST,M3.5.0,M10.5.0/3"
#define DELHI "IST-5:30"
#define LORD_HOWE "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0"

static const int64_t now = 1772395200 * BILLION; /* 2026-03-01T20:00:00Z */

static void assert_means(const char *zone, const char *text, const char *expected)
{
    struct error error;
    int64_t ns = -1;
    setenv("TZ", zone, 1);
    if (!time_parse(text, now, &ns, &error))
        fail_msg("%s", error.message);
    struct short_text shown = time_format_rfc3339(ns);
    assert_string_equal(shown.text, expected);
}

static void assert_refused(const char *zone, const char *text, const char *advice)
{
    struct error error;
    int64_t ns = 0;
    setenv("TZ", zone, 1);
    if (time_parse(text, now, &ns, &error))
        fail_msg("'%s' was read as %s", text, time_format_rfc3339(ns).text);
    assert_string_equal(error.code, ERROR_USAGE);
    if (!strstr(error.message, text) || !strstr(error.message, advice))
        fail_msg("%s", error.message);
}

static void one_moment_has_many_spellings(void **state)
{
    (void)state;
    static const char *const texts[] = {"2026-03-01T13:05:00Z",
                                        "2026-03-01t13:05:00z",
                                        " 2026-03-01 14:05 ",
                                        "2026-3-1  14:05:00",
                                        "2026-03-01T18:35+05:30",
                                        "2026-03-01 08:05:00 -0500",
                                        "2026-03-01T15:05+02",
                                        "2026-03-01 13:05 UTC",
                                        "2026-03-01 14:05 cet",
                                        "2026-03-01 14:05:00 +0100 CET",
                                        "2026-03-01 15:05 GMT+2",
                                        "20260301T130500Z",
                                        "14:05",
                                        "14:05:00",
                                        "13:05z",
                                        "2:05 PM",
                                        "Today 2:05pm",
                                        "@1772370300",
                                        "6h55m ago",
                                        "415 MIN AGO"};
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        assert_means(PARIS, texts[i], "2026-03-01T13:05:00Z");
}

static void fractions_are_kept_exactly(void **state)
{
    (void)state;
    assert_means(PARIS, "@1772370300.25", "2026-03-01T13:05:00.250Z");
    assert_means(PARIS, "14:05:00,000001", "2026-03-01T13:05:00.000001Z");
    assert_means(PARIS, "2026-03-01T13:05:00.1234567899Z", "2026-03-01T13:05:00.123456789Z");
}

static void today_is_the_day_in_the_zone_meant(void **state)
{
    (void)state;
    assert_means(DELHI, "01:00", "2026-03-01T19:30:00Z");
    assert_means(DELHI, "01:00Z", "2026-03-01T01:00:00Z");
    assert_means(DELHI, "yesterday 12:30 am", "2026-02-28T19:00:00Z");
    assert_means(DELHI, "2026-03-01", "2026-02-28T18:30:00Z");
    assert_means(DELHI, "2024-02-29T24:00Z", "2024-03-01T00:00:00Z");
    assert_means(DELHI, "NOW", "2026-03-01T20:00:00Z");
    assert_means(DELHI, "100000d ago", "1970-01-01T00:00:00Z");
}

static void changes_of_clocks_are_never_guessed(void **state)
{
    (void)state;
    assert_means(PARIS, "2026-03-29 01:59:59", "2026-03-29T00:59:59Z");
    assert_refused(PARIS, "2026-03-29 02:00", "like 2026-03-29 03:00:00");
    assert_means(PARIS, "2026-03-29 03:00", "2026-03-29T01:00:00Z");

    assert_means(PARIS, "2026-10-25 01:59:59", "2026-10-24T23:59:59Z");
    assert_refused(PARIS, "2026-10-25 02:30", "+02:00 for the first or +01:00 for the second");
    assert_means(PARIS, "2026-10-25 02:30+02:00", "2026-10-25T00:30:00Z");
    assert_means(PARIS, "2026-10-25 02:30 CET", "2026-10-25T01:30:00Z");
    assert_means(PARIS, "2026-10-25 03:00", "2026-10-25T02:00:00Z");

    assert_refused(LORD_HOWE, "2026-04-05 01:45", "+11:00 for the first or +10:30");
    assert_refused(LORD_HOWE, "2026-10-04 02:15", "does not exist");
}

static void impossible_and_unclear_times_are_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {"",
                                        "03/04/2026",
                                        "01.02.2026 10:00",
                                        "2026-02-30 10:00",
                                        "2026-13-01",
                                        "2025-02-29",
                                        "2026-00-10",
                                        "25:00",
                                        "24:01",
                                        "14:60",
                                        "14:05:60",
                                        "14:5",
                                        "1405",
                                        "13:00 pm",
                                        "10m",
                                        "10 ago",
                                        "1772370300",
                                        "14:05+25:00",
                                        "14:05+01:",
                                        "1969-12-31",
                                        "9999-01-01",
                                        "2026-03-01T",
                                        "14:05 tomorrow",
                                        "14:05 p"};
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        assert_refused(PARIS, texts[i], "2026-03-01 14:05");
    assert_refused(PARIS, "14:05 IST", "give an offset");
    assert_refused(PARIS, "@1772370300000", "seconds");
    assert_refused(PARIS, "@-1", "seconds");
}

static void every_local_time_shown_reads_back_or_is_a_repeat(void **state)
{
    (void)state;
    setenv("TZ", PARIS, 1);
    int repeats = 0;
    for (int64_t ns = now; ns < now + 365 * BILLION * 86400; ns += 1800 * BILLION) {
        struct error error;
        int64_t back = 0;
        if (time_parse(time_format_local(ns).text, now, &back, &error))
            assert_int_equal(back, ns);
        else
            repeats++;
    }
    assert_int_equal(repeats, 4);
}

static void times_in_a_sentence_move_to_the_local_zone(void **state)
{
    (void)state;
    setenv("TZ", PARIS, 1);
    AUTO_BUFFER struct buffer moved = {0};
    time_add_rezoned(&moved, "From 2026-01-01 20:00:00-05:00 to 2026-07-01 12:00:00+05:30, not "
                             "2026-02-30 12:00:00+00:00 or 2026-01-01 20:00:00");
    assert_string_equal(buffer_text(&moved),
                        "From 2026-01-02 02:00:00+01:00 to 2026-07-01 08:30:00+02:00, not "
                        "2026-02-30 12:00:00+00:00 or 2026-01-01 20:00:00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_moment_has_many_spellings),
        cmocka_unit_test(fractions_are_kept_exactly),
        cmocka_unit_test(today_is_the_day_in_the_zone_meant),
        cmocka_unit_test(changes_of_clocks_are_never_guessed),
        cmocka_unit_test(impossible_and_unclear_times_are_refused),
        cmocka_unit_test(every_local_time_shown_reads_back_or_is_a_repeat),
        cmocka_unit_test(times_in_a_sentence_move_to_the_local_zone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
