/* Reads a query's parameters by a table. */
#include "daemon/http/parameters.h"

#include <string.h>

#include "lib/base/scan.h"
#include "lib/base/text.h"

static const struct parameter selection_parameters[] = {
    {"target", "target", PARAMETER_TEXT},
    {"metric", "metric", PARAMETER_TEXT},
    {"thread", "thread", PARAMETER_TEXT},
    {"process", "process", PARAMETER_TEXT},
    {"state", "state", PARAMETER_TEXT},
    {"names", "names", PARAMETER_TEXT},
    {"last", "last", PARAMETER_TEXT},
    {"from", "from", PARAMETER_TEXT},
    {"to", "to", PARAMETER_TEXT},
    {"label", "labels", PARAMETER_TEXTS},
    {"focus", "focus", PARAMETER_TEXTS},
    {"ignore", "ignore", PARAMETER_TEXTS},
    {"hide_idle", "hide_idle", PARAMETER_FLAG},
    {"slower_than", "slower_than", PARAMETER_TEXT},
    {"faster_than", "faster_than", PARAMETER_TEXT},
    {"inside", "inside", PARAMETER_TEXT},
    {"literal", "literal", PARAMETER_FLAG},
    {0},
};

bool message_set(json_t *message, const char *key, json_t *value, struct error *error)
{
    return json_object_set_new(message, key, value) == 0 || error_no_memory(error);
}

static bool append_text(json_t *message, const char *key, const char *value, struct error *error)
{
    if (!json_object_get(message, key) && !message_set(message, key, json_array(), error))
        return false;
    return json_array_append_new(json_object_get(message, key), text_to_json(value)) == 0 ||
           error_no_memory(error);
}

static bool set_number(json_t *message, const struct parameter *parameter, const char *value,
                       struct error *error)
{
    const char *next = value;
    int number = 0;
    if (!scan_digits(&next, 1, 9, &number) || *next)
        return error_set(error, ERROR_USAGE,
                         "%s is '%.100s', and must be a whole number of at most 9 digits",
                         parameter->name, value);
    return message_set(message, parameter->key, json_integer(number), error);
}

static bool add_parameter(json_t *message, const struct parameter *parameter, const char *value,
                          struct error *error)
{
    if (parameter->kind == PARAMETER_TEXTS)
        return append_text(message, parameter->key, value, error);
    if (json_object_get(message, parameter->key))
        return true;
    if (parameter->kind == PARAMETER_NUMBER)
        return set_number(message, parameter, value, error);
    bool is_flag = parameter->kind == PARAMETER_FLAG;
    return message_set(message, parameter->key,
                       is_flag ? json_boolean(!strcmp(value, "1")) : text_to_json(value), error);
}

bool parameters_read(json_t *message, const struct evkeyvalq *query, const struct parameter *known,
                     struct error *error)
{
    for (const struct evkeyval *given = query->tqh_first; given; given = given->next.tqe_next)
        for (const struct parameter *parameter = known; parameter->name; parameter++)
            if (*given->value && !strcmp(given->key, parameter->name) &&
                !add_parameter(message, parameter, given->value, error))
                return false;
    return true;
}

bool parameters_read_selection(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    return parameters_read(message, query, selection_parameters, error);
}
