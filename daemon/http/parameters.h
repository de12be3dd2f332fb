/* Turns the parameters of an address into the keys of a control request. */
#ifndef DAEMON_HTTP_PARAMETERS_H
#define DAEMON_HTTP_PARAMETERS_H

#include <event2/keyvalq_struct.h>
#include <jansson.h>
#include <stdbool.h>

#include "lib/base/error.h"

enum parameter_kind {
    PARAMETER_TEXT,
    PARAMETER_TEXTS, /* may be repeated */
    PARAMETER_NUMBER,
    PARAMETER_FLAG, /* set by "1" */
};

struct parameter {
    const char *name;
    const char *key;
    enum parameter_kind kind;
};

/* `known` ends with a zeroed one. As in Go's server, the first value of a parameter counts, and
 * unknown ones are passed over. */
bool parameters_read(json_t *message, const struct evkeyvalq *query, const struct parameter *known,
                     struct error *error);

/* The same, for a target and its selection. */
bool parameters_read_selection(json_t *message, const struct evkeyvalq *query, struct error *error);

/* Takes the reference to `value`, where NULL means out of memory. */
bool message_set(json_t *message, const char *key, json_t *value, struct error *error);

#endif
