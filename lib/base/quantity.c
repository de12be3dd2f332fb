/* Reads and writes a DURATION and a SIZE. */
#include "lib/base/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/array.h"
#include "lib/base/scan.h"

#define MINUTE (60 * BILLION)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

struct unit {
    const char *spellings;
    uint64_t factor;
};

static const struct unit duration_units[] = {
    {"ns", 1},
    {"us \u00b5s", 1000},
    {"ms msec msecs millisecond milliseconds", 1000000},
    {"s sec secs second seconds", BILLION},
    {"m min mins minute minutes", MINUTE},
    {"h hr hrs hour hours", HOUR},
    {"d day days", DAY},
    {"w wk week weeks", 7 * DAY},
    {NULL, 0},
};

static const struct unit size_units[] = {
    {"b byte bytes", 1},
    {"k kb", 1000},
    {"m mb", 1000000},
    {"g gb", BILLION},
    {"t tb", 1000 * BILLION},
    {"ki kib", UINT64_C(1) << 10},
    {"mi mib", UINT64_C(1) << 20},
    {"gi gib", UINT64_C(1) << 30},
    {"ti tib", UINT64_C(1) << 40},
    {NULL, 0},
};

/* The factor of the unit that comes next, or 0. */
static uint64_t scan_unit(const char **cursor, const struct unit *unit)
{
    scan_spaces(cursor);
    while (unit->spellings && !scan_word(cursor, unit->spellings))
        unit++;
    return unit->factor;
}

bool scan_duration(const char **cursor, int64_t *ns)
{
    const char *next = *cursor;
    const char *end = NULL;
    int64_t total = 0;
    struct decimal number;
    while (scan_decimal(&next, &number)) {
        uint64_t factor = scan_unit(&next, duration_units);
        int64_t part = 0;
        if (!factor || !decimal_scale(number, factor, &part) ||
            __builtin_add_overflow(total, part, &total))
            return false;
        end = next;
        scan_spaces(&next);
    }
    if (!end)
        return false;
    *cursor = end;
    *ns = total;
    return true;
}

bool duration_parse(const char *text, int64_t *ns, struct error *error)
{
    const char *next = text;
    scan_spaces(&next);
    const char *start = next;
    int64_t value = 0;
    if (scan_duration(&next, &value) && scan_end(&next)) {
        *ns = value;
        return true;
    }

    struct decimal number;
    next = start;
    bool has_number = scan_decimal(&next, &number);
    int digits = (int)strnlen(start, (size_t)(next - start));
    if (has_number && digits < 20 && scan_end(&next))
        return error_set(error, ERROR_USAGE,
                         "the duration '%.200s' needs a unit, as in %.*ss, %.*sm, %.*sh or %.*sd",
                         text, digits, start, digits, start, digits, start, digits, start);
    return error_set(error, ERROR_USAGE,
                     "'%.200s' is not a duration; write it like 500ms, 30s, 2 min, 1h30m or 7d",
                     text);
}

bool size_parse(const char *text, uint64_t *bytes, struct error *error)
{
    const char *next = text;
    struct decimal number;
    scan_spaces(&next);
    if (scan_decimal(&next, &number)) {
        uint64_t factor = !number.billionths && scan_end(&next) ? 1 : scan_unit(&next, size_units);
        int64_t value = 0;
        if (factor && scan_end(&next) && decimal_scale(number, factor, &value)) {
            *bytes = (uint64_t)value;
            return true;
        }
    }
    return error_set(error, ERROR_USAGE,
                     "'%.200s' is not a size; write it like 500M, 1.5 GB or 2 GiB", text);
}

/* One decimal below 10, unless it would be a zero. */
static struct short_text format_rounded(double value, const char *unit)
{
    struct short_text result;
    bool has_tenths = value < 9.95 && (int)(value * 10 + 0.5) % 10 != 0;
    snprintf(result.text, sizeof result.text, "%.*f%s", has_tenths, value + 1e-9, unit);
    return result;
}

/* The two largest units, for a length of a minute or more. */
static struct short_text format_long_duration(int64_t ns)
{
    static const struct {
        int64_t ns;
        char name;
    } steps[] = {{DAY, 'd'}, {HOUR, 'h'}, {MINUTE, 'm'}, {BILLION, 's'}};
    size_t i = 0;
    while (i + 2 < LENGTH_OF(steps) && ns < steps[i].ns - steps[i + 2].ns / 2)
        i++;
    int64_t small = steps[i + 1].ns;
    int64_t count = ns / small + (ns % small >= small / 2);
    int64_t ratio = steps[i].ns / small;

    struct short_text result;
    if (count % ratio)
        snprintf(result.text, sizeof result.text, "%" PRId64 "%c%" PRId64 "%c", count / ratio,
                 steps[i].name, count % ratio, steps[i + 1].name);
    else
        snprintf(result.text, sizeof result.text, "%" PRId64 "%c", count / ratio, steps[i].name);
    return result;
}

struct short_text duration_format(int64_t ns)
{
    if (ns <= 0)
        return (struct short_text){"0s"};
    if (ns >= MINUTE - BILLION / 2)
        return format_long_duration(ns);
    static const char *const names[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t i = 0;
    for (; value >= 999.5 && i + 1 < LENGTH_OF(names); i++)
        value /= 1000;
    return format_rounded(value, names[i]);
}

struct short_text size_format(uint64_t bytes)
{
    static const char *const names[] = {" B", " kB", " MB", " GB", " TB"};
    double value = (double)bytes;
    size_t i = 0;
    for (; value >= 999.5 && i + 1 < LENGTH_OF(names); i++)
        value /= 1000;
    return format_rounded(value, names[i]);
}
