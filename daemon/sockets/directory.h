/* The daemon's files in the socket directory: its lock, and the names of its sockets. Loop only. */
#ifndef DAEMON_SOCKETS_DIRECTORY_H
#define DAEMON_SOCKETS_DIRECTORY_H

#include "daemon/base/file_id.h"
#include "daemon/base/settings.h"
#include "daemon/sockets/systemd.h"

enum { SOCKET_BACKLOG = 4096 };

/* A zeroed one is not held. */
struct directory_lock {
    struct file_id file;
    int fd;
};

/* Makes the directory if it is missing, checks it, and locks it unless the lock is still ours.
 * Fails if another daemon has it. */
bool directory_claim(struct directory_lock *lock, const struct socket_dir *dir, bool may_wait,
                     struct error *error);
bool directory_lock_has_left(const struct directory_lock *lock, const struct socket_dir *dir);
void directory_release(struct directory_lock *lock);

/* Tells clients that find no socket whether it is worth waiting, as while starting or stopping. */
void directory_set_busy(const struct directory_lock *lock, bool is_busy);

/* Fails if another daemon answers on control.sock. */
bool directory_check_unanswered(const struct socket_dir *dir, struct error *error);

/* The log file that stderr is, if it lies in the directory. */
struct file_id directory_find_log(const struct socket_dir *dir);
bool directory_log_has_left(struct file_id log, const struct socket_dir *dir);

/* Points stderr at the log's path again. */
void directory_reopen_log(const struct socket_dir *dir);

/* A listening socket, in place of any file of its name; or -1 and errno. */
int directory_listen(const struct settings *settings, enum socket_role role);

/* The path is empty for the abstract socket. */
struct sockaddr_un directory_address(const struct socket_dir *dir, enum socket_role role);

#endif
