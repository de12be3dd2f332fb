/* Reads one request a line, and writes one answer a line.
 *
 * The next request is not looked at until the last answer has been taken, so a client that does not
 * read holds one answer and one request's worth of input, and no more. */
#include "daemon/control/client.h"

#include <poll.h>

#include "daemon/base/receive.h"
#include "daemon/control/pending.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"

enum {
    READ_SIZE = 16 << 10,
    FEW_GROUPS = 64,
    PARSED_BYTE_SIZE = 100, /* the most memory that a byte of JSON takes once it is parsed */
};

struct client {
    struct clients *clients;
    int fd;
    int file; /* the last descriptor that it sent, for its next request; or -1 */
    struct caller caller;
    struct user *user;
    struct request *request; /* or NULL */

    struct buffer input, output;
    size_t written;
    size_t held_size;
    bool has_ended; /* nothing more will be read */

    struct event readable, writable;
    struct timer deadline;
    TAILQ_ENTRY(client) link;
};

static void stop_client(struct client *client)
{
    if (client->request)
        request_cancel(TAKE(client->request));
    timer_stop(&client->deadline);
    event_del(&client->readable);
    event_del(&client->writable);
}

static void close_client(struct client *client)
{
    struct clients *clients = client->clients;
    stop_client(client);
    close(client->fd);
    cleanup_close(&client->file);
    user_hold(client->user, &client->held_size, 0);
    client->user->clients--;
    buffer_free(&client->input);
    buffer_free(&client->output);
    TAILQ_REMOVE(&clients->all, client, link);
    free(client);
    connections_remove_one(clients->connections);
}

static void format_error(struct buffer *out, const struct error *error)
{
    buffer_printf(out, "{\"error\":{\"code\":\"%s\",\"message\":", error->code);
    text_add_json(out, error->message);
    buffer_add(out, "}}\n");
}

static void advance(struct client *client);

static void on_answer(void *context, const struct error *error, struct buffer *body)
{
    struct client *client = context;
    struct error limit;
    client->request = NULL;
    /* One answer may be of any size, but not beside others that are waiting to be read. */
    size_t size = body->size < MAX_USER_HELD_SIZE / 2 ? body->size : MAX_USER_HELD_SIZE / 2;
    if (!error && !user_hold(client->user, &client->held_size, size)) {
        error_format(&limit, ERROR_LIMIT, "your other connections have over %d MiB left to read",
                     MAX_USER_HELD_SIZE >> 21);
        error = &limit;
    }
    if (error) {
        format_error(&client->output, error);
    } else {
        client->output = *body;
        *body = (struct buffer){0};
        buffer_add(&client->output, "\n");
    }
    advance(client);
}

static bool start_request(struct client *client, const char *line, size_t length,
                          struct error *error)
{
    if (!user_hold(client->user, &client->held_size, length * PARSED_BYTE_SIZE))
        return error_set(error, ERROR_LIMIT, "your connections hold over %d MiB already",
                         MAX_USER_HELD_SIZE >> 20);
    json_error_t problem;
    json_auto_t *message = json_loadb(line, length, JSON_DECODE_ANY, &problem);
    if (!message && json_error_code(&problem) == json_error_stack_overflow)
        return error_set(error, ERROR_LIMIT, "the request is nested more than %d deep",
                         JSON_PARSER_MAX_DEPTH);
    if (!message)
        return error_set(error, ERROR_USAGE, "the request is not JSON: %s, at byte %d",
                         problem.text, problem.position);
    client->request =
        request_start(client->clients->requests, &client->caller, message, on_answer, client);
    if (client->request)
        client->request->file = take_fd(&client->file);
    return client->request || error_no_memory(error);
}

/* Starts a request, or answers a bad one. False if there is no whole line. */
static bool take_line(struct client *client)
{
    struct buffer *input = &client->input;
    const char *end = input->size ? memchr(input->data, '\n', input->size) : NULL;
    size_t length = end ? (size_t)(end - input->data) : input->size;
    struct error error;
    if (length > MAX_REQUEST_SIZE) {
        error_format(&error, ERROR_LIMIT, "a request may have at most %d bytes", MAX_REQUEST_SIZE);
        client->has_ended = true;
        format_error(&client->output, &error);
        buffer_free(input);
        return true;
    }
    if (!end && !(client->has_ended && length))
        return false;
    if (strspn(input->data, " \t\r") < length &&
        !start_request(client, input->data, length, &error))
        format_error(&client->output, &error);
    length += end != NULL;
    memmove(input->data, input->data + length, input->size - length);
    buffer_truncate(input, input->size - length);
    return true;
}

/* False if the client has gone. */
static bool write_output(struct client *client)
{
    struct buffer *output = &client->output;
    if (output->failed)
        return false;
    if (!output->size)
        return true;
    ssize_t sent = send(client->fd, output->data + client->written, output->size - client->written,
                        MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN;
    client->written += (size_t)sent;
    if (client->written == output->size) {
        buffer_free(output);
        client->written = 0;
        user_hold(client->user, &client->held_size, 0);
    }
    return true;
}

static bool watch(struct event *event, bool is_wanted)
{
    return (is_wanted ? event_add(event, NULL) : event_del(event)) == 0;
}

static bool has_line(const struct client *client)
{
    const struct buffer *input = &client->input;
    return input->size && (client->has_ended || input->size > MAX_REQUEST_SIZE ||
                           memchr(input->data, '\n', input->size));
}

/* Does at most one line's work, so that a client with many lines takes turns with the others. */
static void advance(struct client *client)
{
    struct clients *clients = client->clients;
    TAILQ_REMOVE(&clients->all, client, link);
    TAILQ_INSERT_TAIL(&clients->all, client, link);
    bool is_open = !client->input.failed && write_output(client);
    if (is_open && !client->request && !client->output.size && take_line(client))
        is_open = write_output(client);

    bool has_work = client->output.size || (!client->request && has_line(client));
    bool wants_input = !client->has_ended && client->input.size <= MAX_REQUEST_SIZE;
    if (!is_open || (client->has_ended && !has_work && !client->request) ||
        !watch(&client->readable, wants_input) || !watch(&client->writable, has_work))
        close_client(client);
    else if (!client->request && (client->input.size || client->output.size))
        timer_start(&client->deadline, STALL_SECONDS * SECOND);
    else if (client->request && !wants_input)
        timer_start(&client->deadline, SECOND);
    else
        timer_stop(&client->deadline);
}

/* A client may stop writing and still wait for its answers. */
static bool has_hung_up(const struct client *client)
{
    struct pollfd state = {.fd = client->fd};
    return poll(&state, 1, 0) > 0 && client->request && client->request->only_reads;
}

static void read_input(struct client *client)
{
    char bytes[READ_SIZE];
    int file;
    size_t files = 0;
    ssize_t size = receive_with_files(client->fd, bytes, sizeof bytes, &file, &files, 1);
    client->has_ended = size == 0 || (size < 0 && errno != EAGAIN);
    if (size > 0)
        buffer_append(&client->input, bytes, (size_t)size);
    if (files) {
        cleanup_close(&client->file);
        client->file = file;
    }
}

static void on_ready(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    struct client *client = context;
    if (what & EV_READ)
        read_input(client);
    if (client->has_ended && has_hung_up(client))
        close_client(client);
    else
        advance(client);
}

static void on_deadline(void *context)
{
    struct client *client = context;
    if (client->request && !has_hung_up(client))
        advance(client);
    else
        close_client(client);
}

static bool is_in_group(int fd, struct ucred peer, gid_t group)
{
    gid_t few[FEW_GROUPS], *groups = few;
    AUTO_FREE gid_t *many = NULL;
    socklen_t size = sizeof few;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, few, &size) != 0) {
        groups = many = errno == ERANGE ? malloc(size) : NULL;
        if (!many || getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, many, &size) != 0)
            size = 0;
    }
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return peer.gid == group;
}

bool clients_evict(struct clients *clients, const struct user *user)
{
    struct client *client;
    TAILQ_FOREACH (client, &clients->all, link) {
        if (!client->request && (!user || client->user == user)) {
            close_client(client);
            return true;
        }
    }
    return false;
}

static bool admit(struct clients *clients, struct client *client, struct error *error)
{
    if (!client->user)
        return error_no_memory(error);
    if (!settings_serve_user(clients->runs->settings, client->caller.uid) &&
        !client->caller.reads_all)
        return error_set(error, ERROR_DENIED,
                         "this daemon serves only user %u. Start it with --system to serve all",
                         (unsigned)geteuid());
    size_t limit = clients->connections->capacity / 8 + 1;
    limit = limit < MAX_USER_CLIENTS ? limit : MAX_USER_CLIENTS;
    return client->user->clients < limit || clients_evict(clients, client->user) ||
           error_set(error, ERROR_LIMIT,
                     "you have %zu requests under way, which is the most allowed", limit);
}

void clients_adopt(struct clients *clients, int fd, struct ucred peer)
{
    const struct settings *settings = clients->runs->settings;
    struct client fresh = {.clients = clients,
                           .fd = fd,
                           .file = -1,
                           .caller = {.uid = peer.uid, .changes_all = peer.uid == 0},
                           .user = users_find_or_add(clients->runs->users, peer.uid)};
    fresh.caller.reads_all =
        peer.uid == 0 || (settings->read_group && is_in_group(fd, peer, settings->read_gid));
    struct error error;
    (void)error_no_memory(&error);
    struct client *client = admit(clients, &fresh, &error) ? malloc(sizeof *client) : NULL;
    if (!client) {
        format_error(&fresh.output, &error);
        send(fd, fresh.output.data, fresh.output.size, MSG_NOSIGNAL);
        buffer_free(&fresh.output);
        close(fd);
        clients->connections->refused++;
        return;
    }
    *client = fresh;
    client->user->clients++;
    clients->connections->count++;
    TAILQ_INSERT_TAIL(&clients->all, client, link);
    event_assign(&client->readable, clients->runs->loop->base, fd, EV_READ | EV_PERSIST, on_ready,
                 client);
    event_assign(&client->writable, clients->runs->loop->base, fd, EV_WRITE | EV_PERSIST, on_ready,
                 client);
    timer_init(&client->deadline, clients->runs->loop->base, on_deadline, client);
    on_ready(fd, EV_READ, client);
}

void clients_stop(struct clients *clients)
{
    struct client *client;
    TAILQ_FOREACH (client, &clients->all, link)
        if (!client->request || !client->request->waits_for_exit)
            stop_client(client);
}

void clients_free(struct clients *clients)
{
    for (struct client *client = TAILQ_FIRST(&clients->all), *next; client; client = next) {
        next = TAILQ_NEXT(client, link);
        close_client(client);
    }
}
