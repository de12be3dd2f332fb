/* The values that answers are made of. Each is a new reference, or NULL when out of memory, which
 * json_pack's "o" and the json_*_new functions pass on. */
#ifndef LIB_ANALYSIS_JSON_VALUES_H
#define LIB_ANALYSIS_JSON_VALUES_H

#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/profile/amounts.h"
#include "lib/profile/profile.h"

static inline double seconds_of(uint64_t ns)
{
    return (double)ns / 1e9;
}

static inline json_t *json_seconds(uint64_t ns)
{
    return json_real(seconds_of(ns));
}

static inline json_t *json_amount(const struct unit *unit, uint64_t raw)
{
    return unit->raw_per_unit > 1 ? json_real(amount_in(unit, raw)) : json_integer((json_int_t)raw);
}

static inline json_t *json_count(uint64_t count)
{
    return json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count);
}

static inline json_t *json_count_or_null(uint64_t count, bool known)
{
    return known ? json_count(count) : json_null();
}

static inline json_t *json_profile_text(const struct profile *profile, uint32_t string)
{
    return text_to_json(profile_text(profile, string));
}

/* Takes the object. For a metric in bytes, it gives it two standard deviations under that key. */
static inline json_t *json_with_heap_error(json_t *object, const char *key,
                                           const struct profile *profile, uint64_t samples)
{
    if (!profile_unit(profile)->has_prefixes ||
        json_object_set_new(object, key,
                            json_count((uint64_t)(2 * heap_error(profile, (double)samples)))) == 0)
        return object;
    json_decref(object);
    return NULL;
}

/* Appends to a list under construction, which becomes NULL if that fails. */
static inline void json_list_add(json_t **list, json_t *item)
{
    if (json_array_append_new(*list, item) != 0) {
        json_decref(*list);
        *list = NULL;
    }
}

/* For `return json_no_memory(error)`. */
static inline json_t *json_no_memory(struct error *error)
{
    (void)error_no_memory(error);
    return NULL;
}

/* Takes both references, and gives back the answer with one more key, or NULL and an error. */
static inline json_t *json_answer_with(json_t *answer, const char *key, json_t *value,
                                       struct error *error)
{
    if (json_object_set_new(answer, key, value) == 0)
        return answer;
    json_decref(answer);
    return json_no_memory(error);
}

#endif
