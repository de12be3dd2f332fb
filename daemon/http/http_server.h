/* The read-only HTTP interface. It runs on the daemon's event loop, and only that thread calls. */
#ifndef DAEMON_HTTP_HTTP_SERVER_H
#define DAEMON_HTTP_HTTP_SERVER_H

#include "lib/base/error.h"

struct requests;
struct event_base;
struct http_server;

/* Whether the settings are usable, without listening. Either may be NULL. */
bool http_server_check(const char *address, const char *token_file, struct error *error);

/* Listens on ADDRESS:PORT. `token_file` may be NULL. */
struct http_server *http_server_start(struct event_base *base, struct requests *requests,
                                      const char *address, const char *token_file,
                                      struct error *error);

/* Drops the requests that are under way, so call it while the workers still exist. Takes NULL. */
void http_server_stop(struct http_server *server);

#endif
