/* Checks and converts the values in a request. */
#include "lib/base/fields.h"

#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/timestamp.h"

/* Until the year 2096, which leaves room to add two times. */
#define MAX_SECONDS 4e9

bool field_is_given(const json_t *message, const char *key)
{
    const json_t *value = json_object_get(message, key);
    return value && !json_is_null(value);
}

static bool refuse(const char *key, const char *wanted, struct error *error)
{
    return error_set(error, ERROR_USAGE, "\"%s\" must be %s", key, wanted);
}

bool field_read_text(const json_t *message, const char *key, const char **value,
                     struct error *error)
{
    const char *text = json_string_value(json_object_get(message, key));
    if (text)
        *value = text;
    return text || !field_is_given(message, key) || refuse(key, "a string", error);
}

bool field_read_choice(const json_t *message, const char *key, const char *choices,
                       unsigned *position, struct error *error)
{
    const char *text = NULL;
    if (!field_read_text(message, key, &text, error))
        return false;
    unsigned count = 0;
    for (const char *choice = choices; text && *choice; count++) {
        size_t length = strcspn(choice, "|");
        if (!strncmp(choice, text, length) && !text[length]) {
            *position = count;
            return true;
        }
        choice += length + (choice[length] == '|');
    }
    return !text ||
           error_set(error, ERROR_USAGE, "\"%s\" is no value for %s: use %s", text, key, choices);
}

bool field_read_flag(const json_t *message, const char *key, bool *value, struct error *error)
{
    const json_t *flag = json_object_get(message, key);
    if (json_is_boolean(flag))
        *value = json_is_true(flag);
    return json_is_boolean(flag) || !field_is_given(message, key) ||
           refuse(key, "true or false", error);
}

bool field_read_integer(const json_t *message, const char *key, int64_t least, int64_t most,
                        int64_t *value, struct error *error)
{
    const json_t *number = json_object_get(message, key);
    if (!field_is_given(message, key))
        return true;
    if (!json_is_integer(number) || json_integer_value(number) < least ||
        json_integer_value(number) > most)
        return error_set(error, ERROR_USAGE, "\"%s\" must be a whole number from %lld to %lld", key,
                         (long long)least, (long long)most);
    *value = json_integer_value(number);
    return true;
}

static bool from_seconds(const json_t *value, int64_t *ns)
{
    double seconds = json_number_value(value);
    if (!json_is_number(value) || seconds < 0 || seconds > MAX_SECONDS)
        return false;
    int64_t whole = (int64_t)seconds;
    *ns = whole * SECOND + (int64_t)((seconds - (double)whole) * 1e9 + 0.5);
    return true;
}

static int64_t within_reach(int64_t ns)
{
    return later(0, earlier(ns, (int64_t)MAX_SECONDS * SECOND));
}

bool field_read_duration(const json_t *message, const char *key, int64_t *ns, struct error *error)
{
    const json_t *value = json_object_get(message, key);
    if (!field_is_given(message, key))
        return true;
    if (json_is_string(value) && !duration_parse(json_string_value(value), ns, error))
        return false;
    if (json_number_value(value) > MAX_SECONDS)
        *ns = FOREVER;
    else if (!json_is_string(value) && !from_seconds(value, ns))
        *ns = 0;
    *ns = within_reach(*ns);
    return *ns || refuse(key, "more than 0 seconds, as a number or like \"30s\"", error);
}

bool field_read_time(const json_t *message, const char *key, int64_t now_ns, int64_t *ns,
                     struct error *error)
{
    const json_t *value = json_object_get(message, key);
    if (!field_is_given(message, key))
        return true;
    if (!json_is_string(value))
        return from_seconds(value, ns) ||
               refuse(key, "seconds since the epoch, or a time like \"2026-03-01T14:05:00Z\"",
                      error);
    if (!time_parse(json_string_value(value), now_ns, ns, error))
        return false;
    *ns = within_reach(*ns);
    return true;
}
