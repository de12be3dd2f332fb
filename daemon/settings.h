/* What gprofd was asked to do: its command line, then its config file, then the defaults. */
#ifndef DAEMON_SETTINGS_H
#define DAEMON_SETTINGS_H

#include <stdint.h>
#include <sys/types.h>

#include "lib/base/socket_dir.h"

/* Owns its strings. It never changes once loaded, so any thread may read it. */
struct settings {
    struct socket_dir sockets;
    char *socket_dir; /* the path of `sockets` */
    char *state_dir;  /* never NULL */
    bool system;
    char *read_group; /* NULL for none */
    gid_t read_gid;
    int64_t retention_ns;
    uint64_t max_disk;
    char *http;                /* ADDRESS:PORT as it was written, or NULL for no HTTP */
    char *http_token_file;     /* or NULL */
    int64_t exit_when_idle_ns; /* 0 for never */

    /* From here on, what steers only the reading of the settings. */
    char *config;
    bool check;
    bool help;
    bool version;
};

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
