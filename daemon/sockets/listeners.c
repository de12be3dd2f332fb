/* Makes or inherits the sockets, and accepts connections on them. */
#include "daemon/sockets/listeners.h"

#include <sys/resource.h>

#include "daemon/base/log.h"
#include "lib/base/cleanup.h"

#define PAUSE_NS (100 * MILLISECOND)

enum {
    RESERVED_DESCRIPTORS = 128, /* for the store, modules being copied, and helpers */
    MAX_DESCRIPTORS = 1 << 20,
    ACCEPTS_AT_ONCE = 32,
};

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
static bool evict_one(struct listeners *listeners)
{
    const struct user *heaviest_user = NULL;
    ARRAY_EACH (entry, &listeners->users->table)
        if (!heaviest_user || entry->user->clients + entry->user->unidentified >
                                  heaviest_user->clients + heaviest_user->unidentified)
            heaviest_user = entry->user;
    return agents_evict_unidentified(listeners->agents, heaviest_user) ||
           clients_evict(listeners->clients, heaviest_user) ||
           agents_evict_unidentified(listeners->agents, NULL) ||
           clients_evict(listeners->clients, NULL);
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
    struct listeners *listeners = listener->listeners;
    size_t capacity = listeners->connections->capacity;
    if (listeners->connections->count > capacity && !evict_one(listeners)) {
        pause_accepting(listener);
        return false;
    }
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0) {
        if (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR)
            return errno != EAGAIN;
        log_peer("cannot accept a connection for now: %s", strerror(errno));
        if (!evict_one(listeners))
            pause_accepting(listener);
        return false;
    }
    if (listeners->connections->count >= capacity)
        evict_one(listeners);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        close(fd);
    else if (listener->role == CONTROL_SOCKET)
        clients_adopt(listeners->clients, fd, peer);
    else
        agents_adopt(listeners->agents, fd, peer);
    return true;
}

static void accept_some(struct listener *listener, int most)
{
    while (listener->listeners && most-- && accept_one(listener))
        continue;
}

static void on_connection(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct listener *listener = context;
    /* Its peer found no socket at the path, perhaps because of a mount, which no watch sees. */
    if (listener->role == ABSTRACT_SOCKET && !listeners_are_in_place(listener->listeners))
        watch_check_soon(listener->listeners->directories);
    accept_some(listener, ACCEPTS_AT_ONCE);
}

void listeners_drain(struct listeners *listeners)
{
    accept_some(&listeners->sockets[AGENT_SOCKET], SOCKET_BACKLOG);
    accept_some(&listeners->sockets[ABSTRACT_SOCKET], SOCKET_BACKLOG);
    /* By position, since a connection may lend another socket and so move the list. */
    for (size_t i = 0; i < listeners->lent.count; i++)
        accept_some(listeners->lent.items[i], SOCKET_BACKLOG);
}

void listener_start(struct listener *listener, struct listeners *listeners, enum socket_role role,
                    int fd, bool is_own)
{
    struct sockaddr_un address = directory_address(&listeners->settings->sockets, role);
    *listener = (struct listener){.listeners = listeners,
                                  .role = role,
                                  .fd = fd,
                                  .is_own = is_own,
                                  .file = file_id_at(address.sun_path)};
    event_assign(&listener->readable, listeners->loop->base, fd, EV_READ | EV_PERSIST,
                 on_connection, listener);
    timer_init(&listener->pause, listeners->loop->base, resume_accepting, listener);
    resume_accepting(listener);
}

void listener_stop(struct listener *listener)
{
    timer_stop(&listener->pause);
    event_del(&listener->readable);
    if (listener->is_own)
        close(listener->fd);
    listener->listeners = NULL;
}

static bool cannot_listen(const struct listeners *listeners, struct error *error)
{
    return error_set(error, ERROR_FAILED, "cannot listen in %s: %s",
                     listeners->settings->socket_dir, strerror(errno));
}

bool listeners_open(struct listeners *listeners, const struct activation *activation,
                    struct error *error)
{
    for (enum socket_role role = 0; role < SOCKET_ROLES; role++) {
        bool is_own = activation->fds[role] < 0;
        int fd = is_own ? directory_listen(listeners->settings, role) : activation->fds[role];
        if (fd >= 0)
            listener_start(&listeners->sockets[role], listeners, role, fd, is_own);
        else if (role == ABSTRACT_SOCKET)
            log_line("no abstract socket (%s), so processes that start after a chroot go unseen",
                     strerror(errno));
        else
            return cannot_listen(listeners, error);
    }
    directory_set_busy(&listeners->lock, false);
    return true;
}

bool listeners_claim(struct listeners *listeners, const struct activation *activation,
                     struct error *error)
{
    const struct socket_dir *dir = &listeners->settings->sockets;
    listeners->connections->capacity = raise_descriptor_limit();
    if (activation->fds[AGENT_SOCKET] >= 0 && activation->fds[CONTROL_SOCKET] >= 0)
        return true;
    if (!socket_dir_prepare(dir, error) ||
        (activation->fds[CONTROL_SOCKET] < 0 && !directory_check_unanswered(dir, error)) ||
        !directory_claim(&listeners->lock, dir, true, error))
        return false;
    directory_set_busy(&listeners->lock, true);
    listeners->log = directory_find_log(dir);
    return true;
}

static bool has_left(const struct listener *listener)
{
    return listener->listeners &&
           file_has_left(
               listener->file,
               directory_address(&listener->listeners->settings->sockets, listener->role).sun_path);
}

bool listeners_are_in_place(const struct listeners *listeners)
{
    const struct socket_dir *dir = &listeners->settings->sockets;
    return !has_left(&listeners->sockets[AGENT_SOCKET]) &&
           !has_left(&listeners->sockets[CONTROL_SOCKET]) &&
           !directory_lock_has_left(&listeners->lock, dir) &&
           !directory_log_has_left(listeners->log, dir);
}

static bool listen_again(struct listener *listener, struct error *error)
{
    struct listeners *listeners = listener->listeners;
    if (!has_left(listener))
        return true;
    int fd = directory_listen(listeners->settings, listener->role);
    if (fd < 0)
        return cannot_listen(listeners, error);
    accept_some(listener, SOCKET_BACKLOG);
    listener_stop(listener);
    listener_start(listener, listeners, listener->role, fd, true);
    return true;
}

static bool repair(struct listeners *listeners, struct error *error)
{
    const struct socket_dir *dir = &listeners->settings->sockets;
    if (!directory_claim(&listeners->lock, dir, false, error))
        return false;
    if (directory_log_has_left(listeners->log, dir)) {
        directory_reopen_log(dir);
        listeners->log = directory_find_log(dir);
    }
    return listen_again(&listeners->sockets[AGENT_SOCKET], error) &&
           listen_again(&listeners->sockets[CONTROL_SOCKET], error);
}

static bool is_replaced(const struct listeners *listeners, struct error *error)
{
    const struct socket_dir *dir = &listeners->settings->sockets;
    return has_left(&listeners->sockets[CONTROL_SOCKET]) &&
           socket_dir_check(dir, geteuid(), error) && !directory_check_unanswered(dir, error);
}

void listeners_repair(struct listeners *listeners)
{
    struct error error;
    /* Staying would keep our agents from the only daemon that clients can ask. */
    if (is_replaced(listeners, &error)) {
        error_format(&error, ERROR_FAILED,
                     "the sockets in %s were deleted, and another daemon has taken their place",
                     listeners->settings->socket_dir);
        loop_fail(listeners->loop, &error);
        return;
    }
    bool is_repaired = repair(listeners, &error);
    if (is_repaired)
        log_line("files in %s were deleted or replaced: listening there again",
                 listeners->settings->socket_dir);
    else if (!listeners->is_unreachable)
        log_line("files in %s were deleted or replaced, and cannot be made again for now: %s",
                 listeners->settings->socket_dir, error.message);
    listeners->is_unreachable = !is_repaired;
}

void listeners_close(struct listeners *listeners, bool takes_last_agents)
{
    if (takes_last_agents)
        listeners_drain(listeners);
    listeners_close_lent(listeners);
    directory_set_busy(&listeners->lock, true);
    for (enum socket_role role = 0; role < SOCKET_ROLES; role++) {
        struct listener *listener = &listeners->sockets[role];
        if (!listener->listeners)
            continue;
        /* The name may be another daemon's by now. */
        if (listener->is_own && role != ABSTRACT_SOCKET && !has_left(listener))
            unlink(directory_address(&listeners->settings->sockets, role).sun_path);
        /* An agent that is refused uses the spool. One left in the queue would take its batches to
         * be delivered. */
        if (listener->is_own)
            shutdown(listener->fd, SHUT_RD);
        if (role != CONTROL_SOCKET && takes_last_agents)
            accept_some(listener, SOCKET_BACKLOG);
        listener_stop(listener);
    }
}

void listeners_release(struct listeners *listeners)
{
    directory_release(&listeners->lock);
}
