/* Locks the socket directory, and makes sockets in it. */
#include "daemon/sockets/directory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/cleanup.h"
#include "lib/base/lock.h"

struct sockaddr_un directory_address(const struct socket_dir *dir, enum socket_role role)
{
    if (role == ABSTRACT_SOCKET)
        return socket_dir_abstract_address(dir);
    return socket_dir_address(dir,
                              role == CONTROL_SOCKET ? CONTROL_SOCKET_NAME : AGENT_SOCKET_NAME);
}

/* Anyone may reach agent.sock, since a token may be held by any user. */
int directory_listen(const struct settings *settings, enum socket_role role)
{
    bool is_private = role == CONTROL_SOCKET && !settings->system && !settings->read_group;
    struct sockaddr_un address = directory_address(&settings->sockets, role);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && role != ABSTRACT_SOCKET)
        unlink(address.sun_path);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, socket_address_size(&address)) != 0 ||
        (role != ABSTRACT_SOCKET && chmod(address.sun_path, is_private ? 0600 : 0666) != 0) ||
        listen(fd, SOCKET_BACKLOG) != 0)
        return -1;
    return take_fd(&fd);
}

static bool refuse_second_daemon(const struct socket_dir *dir, pid_t pid, struct error *error)
{
    return error_set(error, ERROR_FAILED,
                     "a daemon%s is already running in %s. Stop it with `gprofctl shutdown`, or "
                     "give this one another --socket-dir",
                     lock_holder_text(pid).text, dir->path);
}

bool directory_check_unanswered(const struct socket_dir *dir, struct error *error)
{
    struct sockaddr_un address = directory_address(dir, CONTROL_SOCKET);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (connect(fd, (struct sockaddr *)&address, sizeof address) && errno != EAGAIN))
        return true;
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.pid == getpid() || refuse_second_daemon(dir, peer.pid, error);
}

bool directory_lock_has_left(const struct directory_lock *lock, const struct socket_dir *dir)
{
    return file_has_left(lock->file, socket_dir_address(dir, LOCK_FILE_NAME).sun_path);
}

bool directory_claim(struct directory_lock *lock, const struct socket_dir *dir, bool may_wait,
                     struct error *error)
{
    if (!socket_dir_prepare(dir, error))
        return false;
    if (lock->file.inode && !directory_lock_has_left(lock, dir))
        return true;
    AUTO_CLOSE int fd = open(socket_dir_address(dir, LOCK_FILE_NAME).sun_path,
                             O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return error_set(error, ERROR_FAILED, "cannot use the socket directory %s: %s", dir->path,
                         strerror(errno));
    if (!(may_wait ? lock_with_retries : lock_at_once)(fd))
        return refuse_second_daemon(dir, lock_holder(fd), error);
    directory_release(lock);
    lock->file = file_id_of(fd);
    lock->fd = take_fd(&fd);
    return true;
}

/* The flag is the lock file's length, which can be changed even on a full disk. */
void directory_set_busy(const struct directory_lock *lock, bool is_busy)
{
    while (lock->file.inode && ftruncate(lock->fd, is_busy) != 0 && errno == EINTR)
        continue;
}

void directory_release(struct directory_lock *lock)
{
    directory_set_busy(lock, false);
    if (lock->file.inode)
        close(lock->fd);
    *lock = (struct directory_lock){0};
}

bool directory_log_has_left(struct file_id log, const struct socket_dir *dir)
{
    return file_has_left(log, socket_dir_address(dir, LOG_FILE_NAME).sun_path);
}

struct file_id directory_find_log(const struct socket_dir *dir)
{
    struct file_id log = file_id_of(STDERR_FILENO);
    return directory_log_has_left(log, dir) ? (struct file_id){0} : log;
}

void directory_reopen_log(const struct socket_dir *dir)
{
    AUTO_CLOSE int fd = open(socket_dir_address(dir, LOG_FILE_NAME).sun_path,
                             O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd >= 0)
        dup2(fd, STDERR_FILENO);
}
