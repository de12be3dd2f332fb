/* Finds the directory that holds the daemon's sockets, and decides whether to trust it. */
#ifndef LIB_BASE_SOCKET_DIR_H
#define LIB_BASE_SOCKET_DIR_H

#include <limits.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include "common/socket_dir.h"
#include "lib/base/error.h"

struct socket_dir {
    char path[PATH_MAX]; /* absolute, with no slash at the end */
    bool is_system;      /* SYSTEM_SOCKET_DIR, where gprofctl never starts a daemon */
    bool is_fallback;    /* /tmp/gprofd-UID, which nobody chose and anybody could have made */
};

/* By socket_dir_choose, from `option` or else GPROFD_SOCKET_DIR. Fails if a socket's path would be
 * too long. */
bool socket_dir_find(struct socket_dir *dir, const char *option, struct error *error);

/* `name` is one of those above. */
struct sockaddr_un socket_dir_address(const struct socket_dir *dir, const char *name);

/* For agents that cannot reach the path. No one can delete it, and anyone can take it first. */
struct sockaddr_un socket_dir_abstract_address(const struct socket_dir *dir);

/* For bind and connect, with either kind. */
socklen_t socket_address_size(const struct sockaddr_un *address);

/* For the daemon: makes the directory if it is missing, and refuses one that anyone but root or
 * this user owns, may write to, or could replace. */
bool socket_dir_prepare(const struct socket_dir *dir, struct error *error);

/* For a client, before it sends anything: the same check, which also trusts `daemon_user` (from
 * SO_PEERCRED) outside the fallback directory. With no daemon, pass geteuid(). A directory that
 * does not exist passes. */
bool socket_dir_check(const struct socket_dir *dir, uid_t daemon_user, struct error *error);

/* Makes a directory with exactly this mode, and its parents. One that exists is left as it is. */
bool make_directories(const char *path, mode_t mode, struct error *error);

#endif
