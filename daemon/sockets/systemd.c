/* Socket activation, readiness and the watchdog, as in sd_listen_fds(3) and sd_notify(3). */
#include "daemon/sockets/systemd.h"

#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/cleanup.h"
#include "lib/base/socket_dir.h"

enum { FIRST_ACTIVATED_FD = 3 };

static long long number_variable(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : 0;
}

/* SOCKET_ROLES if it has none. */
static enum socket_role role_of(int fd)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address - 1, option_size = sizeof(int);
    int type = 0, listens = 0;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &option_size);
    getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &option_size);
    if (type != SOCK_STREAM || !listens ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0 || address.sun_family != AF_UNIX)
        return SOCKET_ROLES;
    if (!address.sun_path[0])
        return ABSTRACT_SOCKET;
    const char *name = basename(address.sun_path);
    if (!strcmp(name, AGENT_SOCKET_NAME))
        return AGENT_SOCKET;
    return strcmp(name, CONTROL_SOCKET_NAME) ? SOCKET_ROLES : CONTROL_SOCKET;
}

bool activation_take(struct activation *activation, struct error *error)
{
    *activation = (struct activation){{-1, -1, -1}};
    long long count = number_variable("LISTEN_PID") == getpid() ? number_variable("LISTEN_FDS") : 0;
    for (int fd = FIRST_ACTIVATED_FD; fd - FIRST_ACTIVATED_FD < count; fd++) {
        enum socket_role role = role_of(fd);
        if (role == SOCKET_ROLES || activation->fds[role] >= 0)
            return error_set(
                error, ERROR_FAILED,
                "descriptor %d from LISTEN_FDS is of no use: pass one listening stream "
                "socket each for " AGENT_SOCKET_NAME " and " CONTROL_SOCKET_NAME,
                fd);
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        fcntl(fd, F_SETFL, O_NONBLOCK);
        activation->fds[role] = fd;
    }
    return true;
}

static void notify(const char *message)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = path ? strlen(path) : 0;
    if (!length || length > sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, length);
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0)
        sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
}

static void feed_watchdog(void *context)
{
    struct notifier *notifier = context;
    notify("WATCHDOG=1");
    timer_start(&notifier->timer, notifier->period_ns);
}

void notifier_start(struct notifier *notifier, struct event_base *base)
{
    notify("READY=1");
    long long microseconds = number_variable("WATCHDOG_USEC"),
              pid = number_variable("WATCHDOG_PID");
    if (microseconds <= 0 || (pid && pid != getpid()))
        return;
    notifier->period_ns = later(earlier(microseconds, HOUR / 1000) * 1000 / 3, MILLISECOND);
    timer_init(&notifier->timer, base, feed_watchdog, notifier);
    feed_watchdog(notifier);
}

void notifier_stop(struct notifier *notifier, bool is_exiting)
{
    timer_stop(&notifier->timer);
    if (is_exiting)
        notify("STOPPING=1");
}
