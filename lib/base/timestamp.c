/* Reads and writes a TIME. */
#include "lib/base/timestamp.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "lib/base/scan.h"

enum {
    DAY_SECONDS = 86400,
    FIRST_YEAR = 1970,
    LAST_YEAR = 2261, /* the last whose nanoseconds fit in 64 bits */
};

/* A time as it was written, not yet checked against the calendar. */
struct written_time {
    bool has_date;
    int year, month, day;
    int days_ago; /* without a date */
    int hour, minute, second;
    uint32_t billionths;
    bool has_offset;
    long offset;       /* seconds east of UTC */
    char zone_name[8]; /* an abbreviation such as CET, or empty */
};

static bool scan_date(const char **cursor, struct written_time *time)
{
    const char *next = *cursor;
    if (!scan_digits(&next, 4, 4, &time->year))
        return false;
    if (scan_char(&next, '-'))
        time->has_date = scan_digits(&next, 1, 2, &time->month) && scan_char(&next, '-') &&
                         scan_digits(&next, 1, 2, &time->day);
    else
        time->has_date =
            scan_digits(&next, 2, 2, &time->month) && scan_digits(&next, 2, 2, &time->day);
    if (!time->has_date || isdigit((unsigned char)*next))
        return false;
    *cursor = next;
    return true;
}

static bool scan_half_of_day(const char **cursor, struct written_time *time)
{
    const char *next = *cursor;
    scan_spaces(&next);
    bool afternoon = scan_word(&next, "pm");
    if (!afternoon && !scan_word(&next, "am"))
        return true;
    if (time->hour < 1 || time->hour > 12)
        return false;
    time->hour = time->hour % 12 + (afternoon ? 12 : 0);
    *cursor = next;
    return true;
}

/* ISO 8601 also allows HH, HHMM and HHMMSS, which are clear only after a date. */
static bool scan_clock(const char **cursor, struct written_time *time)
{
    const char *start = *cursor;
    bool has_seconds = false;
    if (!scan_digits(cursor, 1, 2, &time->hour))
        return false;
    if (scan_char(cursor, ':')) {
        if (!scan_digits(cursor, 2, 2, &time->minute))
            return false;
        has_seconds = scan_char(cursor, ':');
        if (has_seconds && !scan_digits(cursor, 2, 2, &time->second))
            return false;
    } else if (time->has_date && *cursor - start == 2) {
        has_seconds =
            scan_digits(cursor, 2, 2, &time->minute) && scan_digits(cursor, 2, 2, &time->second);
    } else {
        return false;
    }
    if (has_seconds && (scan_char(cursor, '.') || scan_char(cursor, ',')) &&
        !scan_billionths(cursor, &time->billionths))
        return false;
    return scan_half_of_day(cursor, time);
}

static bool scan_offset(const char **cursor, struct written_time *time)
{
    bool west = scan_char(cursor, '-');
    if (!west && !scan_char(cursor, '+'))
        return true;
    int hours = 0;
    int minutes = 0;
    if (!scan_digits(cursor, 1, 2, &hours))
        return false;
    bool has_colon = scan_char(cursor, ':');
    if ((!scan_digits(cursor, 2, 2, &minutes) && has_colon) || hours > 23 || minutes > 59)
        return false;
    time->has_offset = true;
    time->offset = (hours * 60L + minutes) * (west ? -60 : 60);
    return true;
}

static bool scan_zone(const char **cursor, struct written_time *time)
{
    scan_spaces(cursor);
    time->has_offset = scan_word(cursor, "z utc gmt");
    if (!scan_offset(cursor, time))
        return false;
    /* A name after an offset, as Go prints it, adds nothing. */
    scan_spaces(cursor);
    for (size_t i = 0; i + 1 < sizeof time->zone_name && isalpha((unsigned char)**cursor); i++)
        time->zone_name[i] = *(*cursor)++;
    size_t length = strlen(time->zone_name);
    return length == 0 || (length >= 3 && length <= 5);
}

static bool scan_written_time(const char *next, struct written_time *time)
{
    time->days_ago = scan_word(&next, "yesterday");
    if (time->days_ago || scan_word(&next, "today") || scan_date(&next, time)) {
        if (scan_end(&next))
            return true;
        if (!scan_spaces(&next) && !scan_char(&next, 't'))
            return false;
    }
    return scan_clock(&next, time) && scan_zone(&next, time) && scan_end(&next);
}

static struct tm local_fields(time_t seconds)
{
    struct tm fields = {0};
    tzset();
    localtime_r(&seconds, &fields);
    return fields;
}

/* The written time's seconds since the epoch, as if it were in UTC. False if it cannot exist. */
static bool wall_seconds(const struct written_time *time, time_t now, time_t *seconds)
{
    bool end_of_day = time->hour == 24 && !time->minute && !time->second && !time->billionths;
    if ((time->hour > 23 && !end_of_day) || time->minute > 59 || time->second > 59)
        return false;
    time_t midnight;
    if (time->has_date) {
        struct tm date = {
            .tm_year = time->year - 1900, .tm_mon = time->month - 1, .tm_mday = time->day};
        midnight = timegm(&date);
        if (date.tm_mon != time->month - 1 || date.tm_mday != time->day)
            return false;
    } else {
        now += time->has_offset ? time->offset : local_fields(now).tm_gmtoff;
        midnight = (now / DAY_SECONDS - time->days_ago) * DAY_SECONDS;
    }
    *seconds = midnight + time->hour * 3600L + time->minute * 60L + time->second;
    return true;
}

static struct short_text offset_format(long offset)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%c%02ld:%02ld", offset < 0 ? '-' : '+',
             labs(offset) / 3600, labs(offset) / 60 % 60);
    return result;
}

static bool offset_applies(long offset, time_t wall, const char *zone_name)
{
    struct tm fields = local_fields(wall - offset);
    return fields.tm_gmtoff == offset &&
           (!*zone_name || (fields.tm_zone && strcasecmp(zone_name, fields.tm_zone) == 0));
}

/* mktime guesses around a change of clocks, so try the offsets on either side instead. */
static bool find_local_offset(const char *text, struct written_time *time, time_t wall,
                              struct error *error)
{
    long before = local_fields(wall - DAY_SECONDS).tm_gmtoff;
    long after = local_fields(wall + DAY_SECONDS).tm_gmtoff;
    bool is_before = offset_applies(before, wall, time->zone_name);
    bool is_after = offset_applies(after, wall, time->zone_name);
    if (is_before && is_after && before != after)
        return error_set(error, ERROR_USAGE,
                         "'%.200s' happens twice, as the clocks go back; add a zone, like %s for "
                         "the first or %s for the second",
                         text, offset_format(before).text, offset_format(after).text);
    time->offset = is_before ? before : after;
    if (is_before || is_after)
        return true;
    if (*time->zone_name)
        return error_set(error, ERROR_USAGE,
                         "the zone in '%.200s' is not the local one at that time, and such names "
                         "are ambiguous; give an offset, like 14:05+01:00 or 14:05Z",
                         text);
    return error_set(error, ERROR_USAGE,
                     "'%.200s' does not exist here, as the clocks go forward; choose another "
                     "time, like %s, or add a zone, like %s",
                     text, time_format_local((wall - before) * BILLION).text,
                     offset_format(before).text);
}

static bool resolve(const char *text, struct written_time *time, int64_t now_ns, int64_t *ns,
                    struct error *error)
{
    time_t wall = 0;
    if (time->has_date && (time->year < FIRST_YEAR || time->year > LAST_YEAR))
        return error_set(
            error, ERROR_USAGE,
            "the year in '%.200s' is not from %d to %d; write it like 2026-03-01 14:05", text,
            FIRST_YEAR, LAST_YEAR);
    if (!wall_seconds(time, now_ns / BILLION, &wall))
        return error_set(error, ERROR_USAGE,
                         "there is no such date or time as '%.200s'; write the year, month and day "
                         "like 2026-03-01 14:05",
                         text);
    if (!time->has_offset && !find_local_offset(text, time, wall, error))
        return false;
    *ns = (wall - time->offset) * BILLION + time->billionths;
    return true;
}

static bool parse_epoch(const char *text, const char *next, int64_t *ns, struct error *error)
{
    struct decimal seconds;
    int64_t value = 0;
    if (!scan_decimal(&next, &seconds) || !scan_end(&next) ||
        !decimal_scale(seconds, BILLION, &value))
        return error_set(error, ERROR_USAGE,
                         "'%.200s' is not a count of seconds since 1970, like @1772373900", text);
    *ns = value;
    return true;
}

static bool scan_time_ago(const char *next, int64_t *ago)
{
    if (scan_word(&next, "now"))
        return scan_end(&next);
    return scan_duration(&next, ago) && scan_spaces(&next) && scan_word(&next, "ago") &&
           scan_end(&next);
}

bool time_parse(const char *text, int64_t now_ns, int64_t *ns, struct error *error)
{
    const char *next = text;
    scan_spaces(&next);
    if (scan_char(&next, '@'))
        return parse_epoch(text, next, ns, error);

    int64_t ago = 0;
    if (scan_time_ago(next, &ago)) {
        *ns = ago < now_ns ? now_ns - ago : 0;
        return true;
    }
    struct written_time time = {0};
    if (scan_written_time(next, &time))
        return resolve(text, &time, now_ns, ns, error);
    return error_set(error, ERROR_USAGE,
                     "'%.200s' is not a time; write it like 14:05, '2026-03-01 14:05', "
                     "2026-03-01T13:05:00Z, @1772373900 or '10m ago'",
                     text);
}

struct short_text time_format_rfc3339(int64_t ns)
{
    time_t seconds = ns / BILLION - (ns % BILLION < 0);
    int fraction = (int)((ns % BILLION + BILLION) % BILLION);
    int digits = 9;
    for (; digits && fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;

    struct tm fields = {0};
    struct short_text result;
    gmtime_r(&seconds, &fields);
    size_t length = strftime(result.text, sizeof result.text, "%FT%T", &fields);
    snprintf(result.text + length, sizeof result.text - length, "%s%.*dZ", digits ? "." : "",
             digits, fraction);
    return result;
}

struct short_text time_format_local(int64_t ns)
{
    struct tm fields = local_fields(ns / BILLION);
    struct short_text result;
    strftime(result.text, sizeof result.text, "%F %T", &fields);
    return result;
}

bool time_is_same_local_day(int64_t a_ns, int64_t b_ns)
{
    return !strncmp(time_format_local(a_ns).text, time_format_local(b_ns).text, LOCAL_DATE_LENGTH);
}

struct short_text time_format_zoned(int64_t ns)
{
    long offset = local_fields(ns / BILLION).tm_gmtoff;
    struct short_text result = time_format_local(ns);
    size_t length = strlen(result.text);
    snprintf(result.text + length, sizeof result.text - length, "%.6s", offset_format(offset).text);
    return result;
}

static bool scan_zoned(const char **cursor, int64_t *ns)
{
    static const char form[] = "0000-00-00 00:00:00+00:00";
    char text[sizeof form] = "";
    for (size_t i = 0; form[i]; i++) {
        text[i] = (*cursor)[i];
        if (form[i] == '0' ? !isdigit((unsigned char)text[i])
                           : text[i] != form[i] && !(form[i] == '+' && text[i] == '-'))
            return false;
    }
    struct error ignored;
    if (!time_parse(text, 0, ns, &ignored))
        return false;
    *cursor += strlen(text);
    return true;
}

void time_add_rezoned(struct buffer *out, const char *sentence)
{
    for (int64_t ns = 0; *sentence;)
        if (scan_zoned(&sentence, &ns))
            buffer_add(out, time_format_zoned(ns).text);
        else
            buffer_append(out, sentence++, 1);
}
