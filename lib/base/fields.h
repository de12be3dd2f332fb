/* Reads the fields of a JSON object. Texts belong to the object. */
#ifndef LIB_BASE_FIELDS_H
#define LIB_BASE_FIELDS_H

#include <jansson.h>
#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/timestamp.h"

bool field_is_given(const json_t *message, const char *key);

/* For a request. A field that is missing or null leaves the value as it was, and one of the wrong
 * kind is an ERROR_USAGE. */
bool field_read_text(const json_t *message, const char *key, const char **value,
                     struct error *error);
bool field_read_flag(const json_t *message, const char *key, bool *value, struct error *error);
bool field_read_integer(const json_t *message, const char *key, int64_t least, int64_t most,
                        int64_t *value, struct error *error);

/* One of `choices`, which have bars between them, as its position from 0. */
bool field_read_choice(const json_t *message, const char *key, const char *choices,
                       unsigned *position, struct error *error);

/* Seconds, or a DURATION. Always more than 0. */
bool field_read_duration(const json_t *message, const char *key, int64_t *ns, struct error *error);

/* Seconds since the epoch, or a TIME. */
bool field_read_time(const json_t *message, const char *key, int64_t now_ns, int64_t *ns,
                     struct error *error);

/* For an answer. A field that is missing, null or of the wrong kind reads as "", 0 or false. */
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

#endif
