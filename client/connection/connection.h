/* One request to the daemon on control.sock, and its answer. */
#ifndef CLIENT_CONNECTION_CONNECTION_H
#define CLIENT_CONNECTION_CONNECTION_H

#include <jansson.h>
#include <sys/socket.h>

#include "lib/base/error.h"

/* The error's code when no daemon listens, or it went away before answering. */
#define ERROR_NO_DAEMON "no_daemon"

enum autostart { AUTOSTART_NEVER, AUTOSTART_IF_ALLOWED };

enum { WAIT_FOREVER = -1 };

/* A connected descriptor for the caller to close, or -1. */
int connection_open(enum autostart autostart, struct error *error);

/* Who listens at the other end. The pid is 0 from another pid namespace. */
struct ucred connection_peer(int connection);

/* As send, on either of the daemon's sockets, with a descriptor unless `fd` is -1. */
ssize_t connection_send_with_file(int connection, const void *bytes, size_t size, int fd);

/* A new reference. An answer that is an error is returned as NULL and that error. */
json_t *connection_ask(int connection, const json_t *request, int timeout_ms, struct error *error);

/* The same, with a descriptor for the request. */
json_t *connection_ask_with_file(int connection, const json_t *request, int fd, int timeout_ms,
                                 struct error *error);

/* Opens and asks, for a request that has nothing but its command. */
json_t *connection_ask_once(const char *command, enum autostart autostart, struct error *error);

#endif
