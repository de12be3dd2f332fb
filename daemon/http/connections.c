/* Follows each of evhttp's connections from accept to close, and ends those that overstay. */
#include "daemon/http/connections.h"

#include <event2/bufferevent.h>

static void forget(struct http_connection *connection)
{
    struct http_connections *all = connection->all;
    size_t kept = 0;
    ARRAY_EACH (other, &all->list)
        if (*other != connection)
            all->list.items[kept++] = *other;
    all->list.count = kept;

    if (connection->request)
        request_cancel(connection->request);
    if (!connection->evhttp)
        bufferevent_decref(connection->stream);
    timer_stop(&connection->timer);
    free(connection);
}

static void on_closed(struct evhttp_connection *evhttp, void *connection)
{
    (void)evhttp;
    forget(connection);
}

static void drop(struct http_connection *connection)
{
    struct evhttp_connection *evhttp = connection->evhttp;
    evhttp_connection_set_closecb(evhttp, NULL, NULL);
    forget(connection);
    evhttp_connection_free(evhttp);
}

static struct http_connection *oldest_in(const struct http_connections *all, enum http_phase phase)
{
    ARRAY_EACH (connection, &all->list)
        if ((*connection)->evhttp && (*connection)->phase == phase)
            return *connection;
    return NULL;
}

/* libevent 2.1 does not announce a new connection. It is the argument of the stream's callbacks,
 * which are cleared if evhttp has given up on it. */
static bool adopt(struct http_connection *connection)
{
    void *evhttp = NULL;
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, &evhttp);
    if (!evhttp) {
        forget(connection);
        return false;
    }
    connection->evhttp = evhttp;
    evhttp_connection_set_closecb(evhttp, on_closed, connection);
    bufferevent_decref(connection->stream);
    timer_start(&connection->timer, HTTP_ASKING_SECONDS * SECOND);
    return true;
}

/* Idle clients make way for new ones, so that they cannot lock everyone out. */
static void make_room(struct http_connections *all)
{
    if (all->list.count <= HTTP_MAX_CONNECTIONS)
        return;
    struct http_connection *oldest = oldest_in(all, HTTP_ASKING);
    if (oldest)
        drop(oldest);
}

static void on_timer(void *context)
{
    struct http_connection *connection = context;
    if (connection->evhttp)
        drop(connection);
    else if (adopt(connection))
        make_room(connection->all);
}

static struct bufferevent *on_accepted(struct event_base *base, void *context)
{
    struct http_connections *all = context;
    /* Else evhttp closes the descriptor while the stream still watches it. */
    struct bufferevent *stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    if (!stream)
        return NULL;
    bufferevent_setwatermark(stream, EV_READ, 0, (size_t)2 * HTTP_MAX_HEAD_SIZE);

    struct http_connection *connection = calloc(1, sizeof *connection);
    if (!connection || !ARRAY_PUSH(&all->list, connection)) {
        free(connection);
        return stream;
    }
    connection->all = all;
    connection->stream = stream;
    bufferevent_incref(stream);
    timer_init(&connection->timer, base, on_timer, connection);
    timer_start(&connection->timer, 0);
    return stream;
}

void http_connections_attach(struct http_connections *all, struct evhttp *http)
{
    evhttp_set_bevcb(http, on_accepted, all);
    evhttp_set_max_headers_size(http, HTTP_MAX_HEAD_SIZE);
    evhttp_set_max_body_size(http, HTTP_MAX_HEAD_SIZE);
}

void http_connections_free(struct http_connections *all)
{
    while (all->list.count)
        forget(all->list.items[all->list.count - 1]);
    ARRAY_FREE(&all->list);
}

struct http_connection *http_connection_begin_answer(struct http_connections *all,
                                                     struct evhttp_request *asked, bool is_profile)
{
    const struct bufferevent *stream =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(asked));
    struct http_connection *connection = NULL;
    size_t answering = 0;
    ARRAY_EACH (other, &all->list) {
        answering += (*other)->phase == HTTP_ANSWERING && (*other)->is_profile == is_profile;
        if ((*other)->stream == stream)
            connection = *other;
    }
    if (!connection || answering >= (is_profile ? HTTP_MAX_PROFILES : HTTP_MAX_OTHER_ANSWERS) ||
        (!connection->evhttp && !adopt(connection)))
        return NULL;
    timer_stop(&connection->timer);
    connection->phase = HTTP_ANSWERING;
    connection->is_profile = is_profile;
    connection->asked = asked;
    return connection;
}

static void on_hung_up(struct bufferevent *stream, short what, void *connection)
{
    (void)stream;
    (void)what;
    drop(connection);
}

/* evhttp sets its own callbacks again when it sends. */
void http_connection_watch(struct http_connection *connection)
{
    bufferevent_setcb(connection->stream, NULL, NULL, on_hung_up, connection);
    bufferevent_enable(connection->stream, EV_READ);
}

static void limit_unread(struct http_connections *all, const struct http_connection *newest)
{
    for (;;) {
        struct http_connection *oldest = NULL;
        size_t size = 0;
        ARRAY_EACH (other, &all->list) {
            if (*other == newest || (*other)->phase != HTTP_READING)
                continue;
            size += (*other)->answer_size;
            oldest = oldest ? oldest : *other;
        }
        if (size <= HTTP_MAX_UNREAD_SIZE)
            return;
        drop(oldest);
    }
}

void http_connection_end_answer(struct http_connection *connection, size_t answer_size)
{
    /* Else a client that has closed only its sending half would lose the answer. */
    bufferevent_disable(connection->stream, EV_READ);
    connection->phase = HTTP_READING;
    connection->answer_size = answer_size;
    timer_start(&connection->timer, HTTP_READING_SECONDS * SECOND);
    limit_unread(connection->all, connection);
}
