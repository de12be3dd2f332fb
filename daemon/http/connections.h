/* The bounds that evhttp lacks: how many clients there are, how long each may take, and how much
 * they may leave unread. A connection carries one request. Only the loop's thread may call. */
#ifndef DAEMON_HTTP_CONNECTIONS_H
#define DAEMON_HTTP_CONNECTIONS_H

#include <event2/http.h>

#include "daemon/base/timer.h"
#include "daemon/control/request.h"

enum {
    HTTP_MAX_CONNECTIONS = 512,
    /* Requests that are being worked on or waited for. Profiles may take long, so they are counted
     * apart, and can never keep /metrics from answering. */
    HTTP_MAX_PROFILES = 256,
    HTTP_MAX_OTHER_ANSWERS = 128,
    HTTP_MAX_HEAD_SIZE = 16 << 10,
    HTTP_MAX_UNREAD_SIZE = 64 << 20, /* of all answers together, besides the newest */
    HTTP_ASKING_SECONDS = 10,
    HTTP_READING_SECONDS = 60,
};

enum http_phase { HTTP_ASKING, HTTP_ANSWERING, HTTP_READING };

struct http_connection {
    struct http_connections *all;
    struct bufferevent *stream;
    struct evhttp_connection *evhttp; /* NULL until the loop's turn after it was accepted */
    enum http_phase phase;
    bool is_profile;
    struct timer timer;
    size_t answer_size;

    /* The server's, while answering. The request is cancelled if the connection goes. */
    struct evhttp_request *asked;
    const struct http_route *route;
    struct request *request;
};

struct http_connections {
    ARRAY(struct http_connection *) list; /* oldest first */
};

/* Takes charge of what `http` accepts. evhttp_free must come before http_connections_free. */
void http_connections_attach(struct http_connections *all, struct evhttp *http);
void http_connections_free(struct http_connections *all);

/* The connection that a request came on, now answering. NULL if there is no room for it. */
struct http_connection *http_connection_begin_answer(struct http_connections *all,
                                                     struct evhttp_request *asked, bool is_profile);

/* For a long wait: ends the connection as soon as the client hangs up. */
void http_connection_watch(struct http_connection *connection);

/* Call it after handing the answer to evhttp. */
void http_connection_end_answer(struct http_connection *connection, size_t answer_size);

#endif
