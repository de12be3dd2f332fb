/* Listens for HTTP, admits requests, and runs each as a control request that can only read. */
#include "daemon/http/http_server.h"

#include <event2/listener.h>
#include <netdb.h>
#include <stdio.h>

#include "daemon/base/log.h"
#include "daemon/http/access.h"
#include "daemon/http/connections.h"
#include "daemon/http/reply.h"
#include "daemon/http/routes.h"
#include "lib/base/cleanup.h"

enum { BACKLOG = 256, EVERY_METHOD = 0xffff };

struct http_server {
    struct requests *requests;
    struct http_access access;
    struct evhttp *http;
    struct evconnlistener *listener; /* `http` owns it */
    struct timer resume;
    struct http_connections connections;
};

static const char *header_of(struct evhttp_request *asked, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(asked), name);
}

/* Refuses the request if it is not to be served. */
static bool admit(const struct http_server *server, struct evhttp_request *asked)
{
    const char *host = header_of(asked, "Host");
    if (server->access.token.size) {
        if (!http_access_has_token(&server->access, header_of(asked, "Authorization"))) {
            http_add_header(asked, "WWW-Authenticate", "Basic realm=\"gprofd\", charset=\"UTF-8\"");
            http_add_header(asked, "WWW-Authenticate", "Bearer realm=\"gprofd\"");
            http_refuse(asked, HTTP_UNAUTHORIZED,
                        "send the token from --http-token-file, as a bearer token or as the "
                        "password of any user");
            return false;
        }
    } else if (!http_host_is_loopback(host)) {
        http_refuse(asked, HTTP_DENIED,
                    "without --http-token-file, the Host header must be localhost or a loopback "
                    "address");
        return false;
    }
    if (!(evhttp_request_get_command(asked) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD))) {
        http_add_header(asked, "Allow", "GET, HEAD");
        http_refuse(asked, HTTP_BADMETHOD, "gprofd's HTTP interface is read-only; use GET");
        return false;
    }
    return true;
}

static void send_body(struct http_connection *connection, struct buffer *body)
{
    const struct http_route *route = connection->route;
    if (route->file_name) {
        char disposition[80];
        snprintf(disposition, sizeof disposition, "attachment; filename=\"%s\"", route->file_name);
        http_add_header(connection->asked, "Content-Disposition", disposition);
    }
    size_t size = body->size;
    http_reply(connection->asked, HTTP_OK, route->content_type, body);
    http_connection_end_answer(connection, size);
}

static void send_error(struct http_connection *connection, const struct error *error)
{
    http_reply_error(connection->asked, error);
    http_connection_end_answer(connection, 0);
}

static void on_answered(void *context, const struct error *error, struct buffer *answer)
{
    struct http_connection *connection = context;
    connection->request = NULL;
    if (error) {
        send_error(connection, error);
    } else if (connection->route->render) {
        const char *host = header_of(connection->asked, "Host");
        struct buffer body = {0};
        if (!connection->route->render(&body, buffer_text(answer), host ? host : "localhost"))
            body.failed = true;
        send_body(connection, &body);
    } else {
        send_body(connection, answer);
    }
}

static bool read_request(struct http_connection *connection, json_t *message, struct error *error)
{
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(connection->asked);
    const char *parameters = evhttp_uri_get_query(uri);
    struct evkeyvalq query;
    if (evhttp_parse_query_str(parameters ? parameters : "", &query) != 0)
        return error_set(error, ERROR_USAGE, "'%.200s' is not a query like target=NAME&seconds=10",
                         parameters ? parameters : "");
    bool understood = connection->route->ask(message, &query, error);
    evhttp_clear_headers(&query);
    return understood;
}

static bool start_request(const struct http_server *server, struct http_connection *connection,
                          struct error *error)
{
    json_auto_t *message = json_object();
    if (!message)
        return error_no_memory(error);
    if (!read_request(connection, message, error))
        return false;

    const struct http_route *route = connection->route;
    struct caller caller = {.uid = geteuid(), .reads_all = server->access.token.size > 0};
    if (route->write)
        connection->request =
            request_start_profile(server->requests, &caller, message, route->detail, route->write,
                                  on_answered, connection);
    else
        connection->request =
            request_start(server->requests, &caller, message, on_answered, connection);
    if (!connection->request)
        return error_no_memory(error);
    if (json_object_get(message, "for"))
        http_connection_watch(connection);
    return true;
}

static void on_request(struct evhttp_request *asked, void *context)
{
    struct http_server *server = context;
    if (!admit(server, asked))
        return;
    struct error error;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(asked));
    const struct http_route *route = http_route_find(path && *path ? path : "/", &error);
    struct http_connection *connection =
        http_connection_begin_answer(&server->connections, asked, route && route->write);
    if (!connection) {
        http_refuse(asked, HTTP_SERVUNAVAIL, "too many requests are under way; try again shortly");
        return;
    }
    connection->route = route;
    if (!route || !start_request(server, connection, &error))
        send_error(connection, &error);
}

/* With no descriptors left, accept fails at once and for ever, so it pauses. evhttp owns this
 * callback's argument, which is why `resume` runs all the time instead of being started here. */
static void on_accept_failed(struct evconnlistener *listener, void *unused)
{
    (void)unused;
    log_peer("cannot accept an HTTP connection: %m");
    evconnlistener_disable(listener);
}

static void resume_accepting(void *context)
{
    struct http_server *server = context;
    evconnlistener_enable(server->listener);
    timer_start(&server->resume, SECOND);
}

/* The port is the kernel's choice if 0 was asked for. */
static void log_address(struct http_server *server)
{
    struct sockaddr *address = &server->access.address.any;
    socklen_t size = sizeof server->access.address;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(evconnlistener_get_fd(server->listener), address, &size) != 0 ||
        getnameinfo(address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return;
    bool bracketed = address->sa_family == AF_INET6;
    log_line("serving http://%s%s%s:%s/", bracketed ? "[" : "", host, bracketed ? "]" : "", port);
}

static bool listen_on(struct http_server *server, struct event_base *base, const char *address,
                      struct error *error)
{
    unsigned options = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    server->listener =
        evconnlistener_new_bind(base, NULL, NULL, options, BACKLOG, &server->access.address.any,
                                sizeof server->access.address);
    if (!server->listener)
        return error_set(error, ERROR_FAILED,
                         "--http: cannot listen on %.200s: %m; choose another address or port",
                         address);
    server->http = evhttp_new(base);
    if (!server->http || !evhttp_bind_listener(server->http, server->listener)) {
        evconnlistener_free(server->listener);
        return error_no_memory(error);
    }
    evconnlistener_set_error_cb(server->listener, on_accept_failed);
    evhttp_set_allowed_methods(server->http, EVERY_METHOD); /* so that `admit` sees them all */
    evhttp_set_gencb(server->http, on_request, server);
    http_connections_attach(&server->connections, server->http);
    timer_init(&server->resume, base, resume_accepting, server);
    resume_accepting(server);
    log_address(server);
    return true;
}

bool http_server_check(const char *address, const char *token_file, struct error *error)
{
    AUTO_HTTP_ACCESS struct http_access access = {0};
    return !address || http_access_load(&access, address, token_file, error);
}

struct http_server *http_server_start(struct event_base *base, struct requests *requests,
                                      const char *address, const char *token_file,
                                      struct error *error)
{
    struct http_server *server = calloc(1, sizeof *server);
    if (!server) {
        (void)error_no_memory(error);
        return NULL;
    }
    server->requests = requests;
    if (!http_access_load(&server->access, address, token_file, error) ||
        !listen_on(server, base, address, error)) {
        http_server_stop(server);
        return NULL;
    }
    return server;
}

void http_server_stop(struct http_server *server)
{
    if (!server)
        return;
    timer_stop(&server->resume);
    if (server->http)
        evhttp_free(server->http);
    http_connections_free(&server->connections);
    http_access_free(&server->access);
    free(server);
}
