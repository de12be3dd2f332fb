/* The listening sockets, and the sharing out of descriptors among connections. Loop only. */
#ifndef DAEMON_SOCKETS_LISTENERS_H
#define DAEMON_SOCKETS_LISTENERS_H

#include "daemon/sockets/systemd.h"

struct daemon;

struct listener {
    struct daemon *daemon; /* NULL unless it is listening */
    enum socket_role role;
    int fd;
    bool is_own; /* not systemd's */
    struct event readable;
    struct timer pause;
};

struct listeners {
    struct listener sockets[SOCKET_ROLES];
    size_t capacity;  /* connections that there are descriptors for */
    uint64_t refused; /* connections, since the daemon started */
    bool is_locked;
    int lock;
};

/* Checks the socket directory and claims it. Fails if another daemon has it. */
bool listeners_claim(struct daemon *daemon, const struct activation *activation,
                     struct error *error);

/* Replaces any stale sockets, and listens. */
bool listeners_open(struct daemon *daemon, const struct activation *activation,
                    struct error *error);

/* Accepts the agents that are waiting. */
void listeners_drain(struct daemon *daemon);

/* Stops listening, and takes in the last agents. */
void listeners_close(struct daemon *daemon);

void listeners_release(struct listeners *listeners);

/* For all users together, and for each. */
size_t listeners_agent_limit(const struct listeners *listeners);
size_t listeners_client_limit(const struct listeners *listeners);

/* Locks an open file or directory, waiting a little for a daemon that is on its way out. */
bool lock_patiently(int fd);

#endif
