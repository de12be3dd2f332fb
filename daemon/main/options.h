/* Reads gprofd's settings from its command line, its config file and the environment. */
#ifndef DAEMON_MAIN_OPTIONS_H
#define DAEMON_MAIN_OPTIONS_H

#include "daemon/base/settings.h"

/* Fills in a zeroed `settings`, which the caller frees whatever the result. A bad option or config
 * file is an ERROR_USAGE. */
bool settings_load(struct settings *settings, int argc, char **argv, struct error *error);

/* Answers --help, --version or --check on stdout. True if it did, and gprofd should exit 0. */
bool settings_answer(const struct settings *settings);

/* Applies the text of a config file. `path` is for messages and for relative paths. */
bool settings_apply_config(struct settings *settings, const char *path, const char *text,
                           size_t size, struct error *error);

void settings_free(struct settings *settings);

#endif
