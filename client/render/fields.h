/* Reads an answer for printing. A field that is missing or null reads as "", 0 or false. */
#ifndef CLIENT_RENDER_FIELDS_H
#define CLIENT_RENDER_FIELDS_H

#include <jansson.h>

#include "lib/base/timestamp.h"
#include "lib/profile/amounts.h"

static inline const char *field_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double field_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline long long field_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline bool field_is_true(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline bool field_is_number(const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key));
}

/* Nanoseconds since the epoch. */
static inline int64_t field_time(const json_t *object, const char *key)
{
    int64_t ns;
    struct error ignored;
    return time_parse(field_text(object, key), 0, &ns, &ignored) ? ns : 0;
}

/* The client checks --metric before it asks, so an answer is in one that it knows. */
static inline const struct metric *field_metric(const json_t *answer)
{
    const struct metric *metric = metric_with_name(field_text(answer, "metric"));
    return metric ? metric : &metrics[0];
}

static inline const struct unit *field_unit(const json_t *answer)
{
    return field_metric(answer)->unit;
}

/* The part of a report's window for which a function was counted. An older daemon gives one figure
 * for all. */
static inline double field_counted_share(const json_t *answer, const json_t *function)
{
    if (json_object_get(function, "counted_share"))
        return field_is_number(function, "counted_share") ? field_number(function, "counted_share")
                                                          : 1;
    double window = (double)(field_time(answer, "to") - field_time(answer, "from")) / 1e9;
    double counted = field_number(answer, "counted_seconds");
    return counted > 0 && counted < window ? counted / window : 1;
}

#endif
