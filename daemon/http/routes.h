/* What each path asks of the daemon, and how the answer becomes a body. */
#ifndef DAEMON_HTTP_ROUTES_H
#define DAEMON_HTTP_ROUTES_H

#include <event2/keyvalq_struct.h>

#include "daemon/control/request.h"

enum { HTTP_DEFAULT_SCRAPE_SECONDS = 30, HTTP_MAX_SCRAPE_SECONDS = 3600 };

struct http_route {
    const char *path;
    const char *content_type;
    const char *file_name; /* to save it as, or NULL to show it */

    /* Fills an empty control request from the query's parameters. */
    bool (*ask)(json_t *message, const struct evkeyvalq *query, struct error *error);

    /* Either a writer, which turns the selected profile into the body on a worker... */
    request_writer *write;
    unsigned detail;

    /* ...or a renderer of the JSON answer; with neither, that answer is the body. `host` is the
     * address at which the client reached the daemon. False when out of memory. */
    bool (*render)(struct buffer *body, const char *answer, const char *host);
};

/* NULL and an ERROR_NOT_FOUND that lists the paths, if there is none. */
const struct http_route *http_route_find(const char *path, struct error *error);

#endif
