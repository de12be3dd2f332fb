/* Reads a request's keys. One that is missing or null leaves the value as it was, and one of the
 * wrong kind is an ERROR_USAGE. Texts belong to the message. */
#ifndef DAEMON_CONTROL_FIELDS_H
#define DAEMON_CONTROL_FIELDS_H

#include <jansson.h>
#include <stdint.h>

#include "lib/base/error.h"

bool field_is_given(const json_t *message, const char *key);
bool field_text(const json_t *message, const char *key, const char **value, struct error *error);
bool field_flag(const json_t *message, const char *key, bool *value, struct error *error);
bool field_number(const json_t *message, const char *key, int64_t least, int64_t most,
                  int64_t *value, struct error *error);

/* Seconds, or a DURATION. Always more than 0. */
bool field_duration(const json_t *message, const char *key, int64_t *ns, struct error *error);

/* Seconds since the epoch, or a TIME. */
bool field_time(const json_t *message, const char *key, int64_t now_ns, int64_t *ns,
                struct error *error);

#endif
