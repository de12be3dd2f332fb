/* Makes or inherits the sockets, and accepts connections on them. */
#include "daemon/sockets/listeners.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/base/log.h"
#include "daemon/daemon.h"
#include "lib/base/cleanup.h"

#define PAUSE_NS (100 * MILLISECOND)

enum {
    RESERVED_DESCRIPTORS = 128, /* for the store, modules being copied, and helpers */
    MAX_DESCRIPTORS = 1 << 20,
    BACKLOG = 4096,
    ACCEPTS_AT_ONCE = 32,
    LOCK_ATTEMPTS = 300,
    LOCK_PAUSE_MICROSECONDS = 10000,
};

size_t listeners_client_limit(const struct listeners *listeners)
{
    size_t limit = listeners->capacity / 8 + 1;
    return limit < MAX_USER_CLIENTS ? limit : MAX_USER_CLIENTS;
}

size_t listeners_agent_limit(const struct listeners *listeners)
{
    return listeners->capacity - listeners->capacity / 16 - 1;
}

static size_t raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max < MAX_DESCRIPTORS ? limit.rlim_max : MAX_DESCRIPTORS,
                            limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    size_t count = limit.rlim_cur < MAX_DESCRIPTORS ? limit.rlim_cur : MAX_DESCRIPTORS;
    return count / 2 > RESERVED_DESCRIPTORS ? count - RESERVED_DESCRIPTORS : count / 2;
}

/* Whoever holds the most connections that do nothing gives one up. */
static bool evict_one(struct daemon *daemon)
{
    const struct user *greediest = NULL;
    ARRAY_EACH (entry, &daemon->users.table)
        if (!greediest || entry->user->clients + entry->user->strangers >
                              greediest->clients + greediest->strangers)
            greediest = entry->user;
    return agents_evict_stranger(daemon, greediest) || clients_evict(daemon, greediest) ||
           agents_evict_stranger(daemon, NULL) || clients_evict(daemon, NULL);
}

static void pause_accepting(struct listener *listener)
{
    event_del(&listener->readable);
    timer_start(&listener->pause, PAUSE_NS);
}

static void resume_accepting(void *context)
{
    struct listener *listener = context;
    if (event_add(&listener->readable, NULL) != 0)
        pause_accepting(listener);
}

/* False when there are no more for now. */
static bool accept_one(struct listener *listener)
{
    struct daemon *daemon = listener->daemon;
    size_t capacity = daemon->listeners.capacity;
    if (daemon->agents.count + daemon->clients.count > capacity && !evict_one(daemon)) {
        pause_accepting(listener);
        return false;
    }
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0) {
        if (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR)
            return errno != EAGAIN;
        log_peer("cannot accept a connection for now: %s", strerror(errno));
        if (!evict_one(daemon))
            pause_accepting(listener);
        return false;
    }
    if (daemon->agents.count + daemon->clients.count >= capacity)
        evict_one(daemon);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        close(fd);
    else if (listener->role == CONTROL_SOCKET)
        clients_adopt(daemon, fd, peer);
    else
        agents_adopt(daemon, fd, peer);
    return true;
}

static void accept_some(struct listener *listener, int most)
{
    while (listener->daemon && most-- && accept_one(listener))
        continue;
}

static void on_connection(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    accept_some(context, ACCEPTS_AT_ONCE);
}

void listeners_drain(struct daemon *daemon)
{
    accept_some(&daemon->listeners.sockets[AGENT_SOCKET], BACKLOG);
    accept_some(&daemon->listeners.sockets[ABSTRACT_SOCKET], BACKLOG);
}

static socklen_t address_for(const struct daemon *daemon, enum socket_role role,
                             struct sockaddr_un *address)
{
    const struct socket_dir *dir = &daemon->settings->sockets;
    *address =
        socket_dir_address(dir, role == CONTROL_SOCKET ? CONTROL_SOCKET_NAME : AGENT_SOCKET_NAME);
    if (role != ABSTRACT_SOCKET)
        return sizeof *address;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, WIRE_ABSTRACT_PREFIX "%s",
             dir->path);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

/* Anyone may reach agent.sock, since a token may be held by any user. */
static int make_socket(const struct daemon *daemon, enum socket_role role)
{
    const struct settings *settings = daemon->settings;
    bool is_private = role == CONTROL_SOCKET && !settings->system && !settings->read_group;
    struct sockaddr_un address;
    socklen_t size = address_for(daemon, role, &address);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (role != ABSTRACT_SOCKET)
        unlink(address.sun_path);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 ||
        (role != ABSTRACT_SOCKET && chmod(address.sun_path, is_private ? 0600 : 0666) != 0) ||
        listen(fd, BACKLOG) != 0)
        return -1;
    return take_fd(&fd);
}

bool listeners_open(struct daemon *daemon, const struct activation *activation, struct error *error)
{
    for (enum socket_role role = 0; role < SOCKET_ROLES; role++) {
        struct listener *listener = &daemon->listeners.sockets[role];
        bool is_own = activation->fds[role] < 0;
        int fd = is_own ? make_socket(daemon, role) : activation->fds[role];
        if (fd < 0 && role == ABSTRACT_SOCKET) {
            log_line("no abstract socket (%s), so processes that start after a chroot go unseen",
                     strerror(errno));
            continue;
        }
        if (fd < 0)
            return error_set(error, ERROR_FAILED, "cannot listen in %s: %s",
                             daemon->settings->socket_dir, strerror(errno));
        *listener = (struct listener){.daemon = daemon, .role = role, .fd = fd, .is_own = is_own};
        event_assign(&listener->readable, daemon->base, fd, EV_READ | EV_PERSIST, on_connection,
                     listener);
        timer_init(&listener->pause, daemon->base, resume_accepting, listener);
        resume_accepting(listener);
    }
    return true;
}

bool lock_patiently(int fd)
{
    for (int attempt = 0; flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; attempt++) {
        if (attempt == LOCK_ATTEMPTS)
            return false;
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
    return true;
}

static bool is_answered(const struct daemon *daemon)
{
    struct sockaddr_un address;
    socklen_t size = address_for(daemon, CONTROL_SOCKET, &address);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return fd >= 0 && (connect(fd, (struct sockaddr *)&address, size) == 0 || errno == EAGAIN);
}

bool listeners_claim(struct daemon *daemon, const struct activation *activation,
                     struct error *error)
{
    struct listeners *listeners = &daemon->listeners;
    const struct socket_dir *dir = &daemon->settings->sockets;
    listeners->capacity = raise_descriptor_limit();
    if (activation->fds[AGENT_SOCKET] >= 0 && activation->fds[CONTROL_SOCKET] >= 0)
        return true;
    if (!socket_dir_prepare(dir, error))
        return false;
    bool is_taken = activation->fds[CONTROL_SOCKET] < 0 && is_answered(daemon);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/gprofd.lock", dir->path);
    AUTO_CLOSE int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (!is_taken && lock < 0)
        return error_set(error, ERROR_FAILED, "cannot use the socket directory %s: %s", dir->path,
                         strerror(errno));
    if (is_taken || !lock_patiently(lock))
        return error_set(error, ERROR_FAILED,
                         "a daemon is already running in %s. Stop it with `gprofctl shutdown`, or "
                         "give this one another --socket-dir",
                         dir->path);
    listeners->lock = take_fd(&lock);
    listeners->is_locked = true;
    return true;
}

void listeners_close(struct daemon *daemon)
{
    for (enum socket_role role = 0; role < SOCKET_ROLES; role++) {
        struct listener *listener = &daemon->listeners.sockets[role];
        struct sockaddr_un address;
        if (!listener->daemon)
            continue;
        address_for(daemon, role, &address);
        if (listener->is_own && role != ABSTRACT_SOCKET)
            unlink(address.sun_path);
        if (role != CONTROL_SOCKET)
            accept_some(listener, BACKLOG);
        timer_stop(&listener->pause);
        event_del(&listener->readable);
        if (listener->is_own)
            close(listener->fd);
        listener->daemon = NULL;
    }
}

void listeners_release(struct listeners *listeners)
{
    if (listeners->is_locked)
        close(listeners->lock);
    listeners->is_locked = false;
}
