/* The syntax of a config file: `key = value` lines, however an editor saved them. */
#ifndef DAEMON_MAIN_CONFIG_FILE_H
#define DAEMON_MAIN_CONFIG_FILE_H

#include <stddef.h>

#include "lib/base/error.h"

/* `value` is NULL for a key that stands alone. Both texts last only for the call. */
typedef bool config_visitor(void *context, const char *key, const char *value, struct error *error);

/* Visits each setting in order. Any failure, the visitor's too, gains the path and line number. */
bool config_file_parse(const char *path, const char *text, size_t size, config_visitor *visit,
                       void *context, struct error *error);

#endif
