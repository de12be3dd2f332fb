/* Connections to control.sock. Loop only. */
#ifndef DAEMON_CONTROL_CLIENT_H
#define DAEMON_CONTROL_CLIENT_H

#include <stdbool.h>
#include <sys/queue.h>
#include <sys/socket.h>

struct connections;
struct requests;
struct runs;
struct user;

struct clients {
    TAILQ_HEAD(, client) all; /* the longest silent first */
    struct requests *requests;
    struct runs *runs;
    struct connections *connections;
};

/* Takes a connection that has just been accepted. */
void clients_adopt(struct clients *clients, int fd, struct ucred peer);

/* Closes the connection that has been silent longest and has no request under way, of this user
 * unless that is NULL. False if there is none. */
bool clients_evict(struct clients *clients, const struct user *user);

/* Cancels every request but a shutdown. The connections stay open. */
void clients_stop(struct clients *clients);
void clients_free(struct clients *clients);

#endif
