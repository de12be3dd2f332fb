/* Speaks the control protocol: one JSON object a line, each way. */
#include "client/connection/connection.h"

#include <poll.h>
#include <sys/socket.h>

#include "client/connection/autostart.h"
#include "client/connection/local_zone.h"
#include "client/connection/unreachable.h"
#include "lib/base/buffer.h"
#include "lib/base/cleanup.h"
#include "lib/base/process_state.h"
#include "lib/base/quantity.h"
#include "lib/base/scan.h"

enum {
    READ_SIZE = 256 << 10,
    MAX_ANSWER_SIZE = 1 << 30,
    QUICK_ANSWER_MS = 10000,
    STOPPED_MS = 2000,
};

static int try_connect(const struct socket_dir *dir)
{
    struct sockaddr_un address = socket_dir_address(dir, CONTROL_SOCKET_NAME);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* Without it, connecting to a stopped daemon whose queue is full would never return. */
    struct timeval timeout = {.tv_sec = 2};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) != 0)
        return -1;
    return take_fd(&fd);
}

static bool start_if_allowed(const struct socket_dir *dir, enum autostart autostart,
                             struct error *error)
{
    if (dir->is_system)
        return error_set(error, ERROR_NO_DAEMON,
                         "no daemon is listening in %s. Start the system's with `systemctl start "
                         "gprofd`, or set GPROFD_SOCKET_DIR to use one of your own",
                         dir->path);
    if (autostart == AUTOSTART_NEVER)
        return error_set(error, ERROR_NO_DAEMON, "no daemon is listening in %s", dir->path);
    if (switch_says(getenv("GPROFD_AUTOSTART"), false))
        return error_set(error, ERROR_NO_DAEMON,
                         "no daemon is listening in %s, and GPROFD_AUTOSTART forbids starting one. "
                         "Start gprofd, or unset that",
                         dir->path);
    return autostart_daemon(dir, error);
}

static bool nothing_listens(void)
{
    return errno == ENOENT || errno == ECONNREFUSED;
}

static int connect_or_start(const struct socket_dir *dir, enum autostart autostart,
                            struct error *error)
{
    int fd = try_connect(dir);
    if (fd < 0 && nothing_listens()) {
        if (!check_no_unreachable_daemon(dir, error))
            return -1;
        fd = try_connect(dir);
    }
    if (fd < 0 && nothing_listens()) {
        if (!start_if_allowed(dir, autostart, error))
            return -1;
        fd = try_connect(dir);
    }
    if (fd < 0)
        error_format(error, errno == EACCES ? ERROR_DENIED : ERROR_FAILED,
                     "cannot connect to the daemon in %s: %s", dir->path,
                     errno == EAGAIN ? "it is not accepting connections" : strerror(errno));
    return fd;
}

struct ucred connection_peer(int connection)
{
    struct ucred peer = {.uid = geteuid()};
    socklen_t size = sizeof peer;
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer;
}

int connection_open(enum autostart autostart, struct error *error)
{
    struct socket_dir dir;
    if (!socket_dir_find(&dir, NULL, error))
        return -1;
    AUTO_CLOSE int fd = connect_or_start(&dir, autostart, error);
    if (fd < 0 || !socket_dir_check(&dir, connection_peer(fd).uid, error))
        return -1;
    return take_fd(&fd);
}

ssize_t connection_send_with_file(int connection, const void *bytes, size_t size, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = fd < 0 ? 0 : sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if (rights) {
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    return TEMP_FAILURE_RETRY(sendmsg(connection, &message, MSG_NOSIGNAL));
}

/* A daemon that refuses us closes the connection, but its reason can still be read. */
static bool send_request(int connection, const json_t *request, int fd, struct error *error)
{
    AUTO_FREE char *line = json_dumps(request, JSON_COMPACT);
    if (!line)
        return error_no_memory(error);
    size_t left = strlen(line) + 1;
    line[left - 1] = '\n';
    for (const char *next = line; left;) {
        ssize_t sent = connection_send_with_file(connection, next, left, next == line ? fd : -1);
        if (sent < 0)
            break;
        next += sent;
        left -= (size_t)sent;
    }
    return true;
}

static bool stays_silent(int connection, int timeout_ms)
{
    struct pollfd readable = {.fd = connection, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms)) == 0;
}

/* A daemon that is stopped already is not worth the long wait that a large answer gets. */
static bool check_not_stopped(int connection, int timeout_ms, struct error *error)
{
    int pid = (int)connection_peer(connection).pid;
    if ((timeout_ms != WAIT_FOREVER && timeout_ms <= STOPPED_MS) || !process_is_stopped(pid) ||
        !stays_silent(connection, STOPPED_MS) || !process_is_stopped(pid))
        return true;
    return error_set(error, ERROR_NO_DAEMON,
                     "the daemon (pid %d) is stopped, and has not answered. Continue it with `kill "
                     "-CONT %d`",
                     pid, pid);
}

static bool receive_line(int connection, struct buffer *line, int timeout_ms, struct error *error)
{
    while (line->size <= MAX_ANSWER_SIZE) {
        if (stays_silent(connection, timeout_ms))
            return error_set(error, ERROR_NO_DAEMON,
                             "the daemon (pid %d) has not answered in %s: is it stopped?",
                             (int)connection_peer(connection).pid,
                             duration_format(timeout_ms * (BILLION / 1000)).text);
        size_t before = line->size;
        char *room = buffer_extend(line, READ_SIZE);
        if (!room)
            return error_no_memory(error);
        ssize_t got = TEMP_FAILURE_RETRY(read(connection, room, READ_SIZE));
        if (got <= 0)
            return error_set(error, ERROR_NO_DAEMON,
                             "the daemon went away before it answered: try again");
        const char *end = memchr(room, '\n', (size_t)got);
        buffer_truncate(line, before + (size_t)(end ? end - room : got));
        if (end)
            return true;
    }
    return error_set(error, ERROR_LIMIT, "the answer is over 1 GiB: choose a shorter window");
}

static bool check_answer(const json_t *answer, struct error *error)
{
    if (!json_is_object(answer))
        return error_set(error, ERROR_FAILED, "the daemon's answer is not a JSON object");
    const json_t *failure = json_object_get(answer, "error");
    const char *code = json_string_value(json_object_get(failure, "code"));
    const char *message = json_string_value(json_object_get(failure, "message"));
    return !failure || error_set(error, code ? code : ERROR_FAILED, "%s",
                                 message ? message : "the daemon failed");
}

json_t *connection_ask_with_file(int connection, const json_t *request, int fd, int timeout_ms,
                                 struct error *error)
{
    AUTO_BUFFER struct buffer line = {0};
    if (!send_request(connection, request, fd, error) ||
        !check_not_stopped(connection, timeout_ms, error) ||
        !receive_line(connection, &line, timeout_ms, error))
        return NULL;
    json_auto_t *answer = json_loadb(line.data, line.size, 0, NULL);
    answer_move_to_local_zone(answer);
    return check_answer(answer, error) ? json_incref(answer) : NULL;
}

json_t *connection_ask(int connection, const json_t *request, int timeout_ms, struct error *error)
{
    return connection_ask_with_file(connection, request, -1, timeout_ms, error);
}

json_t *connection_ask_once(const char *command, enum autostart autostart, struct error *error)
{
    AUTO_CLOSE int connection = connection_open(autostart, error);
    if (connection < 0)
        return NULL;
    json_auto_t *request = json_pack("{ss}", "command", command);
    return connection_ask(connection, request, QUICK_ANSWER_MS, error);
}
