/* What gprofd was asked to do: its command line, then its config file, then the defaults. */
#ifndef DAEMON_BASE_SETTINGS_H
#define DAEMON_BASE_SETTINGS_H

#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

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

/* Whether this user may begin runs and ask questions. */
static inline bool settings_serve_user(const struct settings *settings, uid_t uid)
{
    return settings->system || uid == geteuid() || uid == 0;
}

#endif
