/* The listening sockets, and the sharing out of descriptors among connections. Loop only. */
#ifndef DAEMON_SOCKETS_LISTENERS_H
#define DAEMON_SOCKETS_LISTENERS_H

#include "daemon/sockets/directory.h"

struct daemon;

struct listener {
    struct daemon *daemon; /* NULL unless it is listening */
    enum socket_role role;
    int fd;
    bool is_own; /* not systemd's */
    struct file_id file;
    struct event readable;
    struct timer pause;
};

struct listeners {
    struct listener sockets[SOCKET_ROLES];
    size_t capacity;  /* connections that there are descriptors for */
    uint64_t refused; /* connections, since the daemon started */
    struct directory_lock lock;
    struct file_id log;
    bool is_unreachable; /* and the log has said so */
};

/* Checks the socket directory and claims it. Fails if another daemon has it. */
bool listeners_claim(struct daemon *daemon, const struct activation *activation,
                     struct error *error);

/* Replaces any stale sockets, and listens. */
bool listeners_open(struct daemon *daemon, const struct activation *activation,
                    struct error *error);

/* False if a socket, the lock or the log has been deleted or replaced. */
bool listeners_are_in_place(const struct daemon *daemon);

/* Makes those again, with the checks of a start. It may fail for now, which it logs once. If
 * another daemon answers there, it stops this one. */
void listeners_repair(struct daemon *daemon);

/* Accepts the agents that are waiting. */
void listeners_drain(struct daemon *daemon);

/* Stops listening, and takes in the last agents. */
void listeners_close(struct daemon *daemon);

void listeners_release(struct listeners *listeners);

/* For all users together, and for each. */
size_t listeners_agent_limit(const struct listeners *listeners);
size_t listeners_client_limit(const struct listeners *listeners);

#endif
