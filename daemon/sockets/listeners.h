/* The listening sockets, and the sharing out of descriptors among connections. Loop only. */
#ifndef DAEMON_SOCKETS_LISTENERS_H
#define DAEMON_SOCKETS_LISTENERS_H

#include "daemon/agents/agent.h"
#include "daemon/base/watch.h"
#include "daemon/control/client.h"
#include "daemon/sockets/directory.h"

struct listener {
    struct listeners *listeners; /* NULL unless it is listening */
    enum socket_role role;
    int fd;
    bool is_own; /* not systemd's */
    struct file_id file;
    struct event readable;
    struct timer pause;
};

struct listeners {
    /* Set before listeners_claim. */
    struct loop *loop;
    const struct settings *settings;
    const struct users *users;
    struct agents *agents;
    struct clients *clients;
    struct connections *connections;
    struct watch *directories; /* checked when a socket may be missing */

    struct listener sockets[SOCKET_ROLES];
    ARRAY(struct listener *) lent; /* by gprofctl attach; see lent.c */
    struct timer lent_review;
    struct directory_lock lock;
    struct file_id log;
    bool is_unreachable; /* and the log has said so */
};

/* Checks the socket directory and claims it. Fails if another daemon has it. */
bool listeners_claim(struct listeners *listeners, const struct activation *activation,
                     struct error *error);

/* Replaces any stale sockets, and listens. */
bool listeners_open(struct listeners *listeners, const struct activation *activation,
                    struct error *error);

/* False if a socket, the lock or the log has been deleted or replaced. */
bool listeners_are_in_place(const struct listeners *listeners);

/* Makes those again, with the checks of a start. It may fail for now, which it logs once. If
 * another daemon answers there, it stops this one. */
void listeners_repair(struct listeners *listeners);

/* Accepts the agents that are waiting. */
void listeners_drain(struct listeners *listeners);

/* Stops listening. */
void listeners_close(struct listeners *listeners, bool takes_last_agents);

void listeners_release(struct listeners *listeners);

/* Takes a listening socket, and accepts agents on it until the run ends. Returns 0 or an errno. */
int listeners_add_lent(struct listeners *listeners, int fd, int64_t run);

/* Between listeners.c and lent.c. */
void listeners_close_lent(struct listeners *listeners);
void listener_start(struct listener *listener, struct listeners *listeners, enum socket_role role,
                    int fd, bool is_own);
void listener_stop(struct listener *listener);

#endif
