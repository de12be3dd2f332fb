/* Finds a daemon by its lock, or if that has been deleted too, by its abstract socket. */
#include "client/connection/unreachable.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "client/connection/autostart.h"
#include "client/connection/connection.h"
#include "lib/base/cleanup.h"
#include "lib/base/lock.h"
#include "lib/base/process_state.h"

enum {
    POLL_MS = 20,
    LISTENING_AGAIN_MS = 1500,
    STARTING_OR_STOPPING_MS = 30000,
};

struct holder {
    bool exists;
    bool is_busy; /* it is starting or stopping */
    pid_t pid;    /* or 0 */
};

static struct holder holder_of_lock(const struct socket_dir *dir)
{
    struct stat status;
    AUTO_CLOSE int fd = open(socket_dir_address(dir, LOCK_FILE_NAME).sun_path,
                             O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return (struct holder){0};
    return (struct holder){true, fstat(fd, &status) == 0 && status.st_size, lock_holder(fd)};
}

/* With a /tmp of its own, a daemon has the same abstract name for another directory. */
static bool has_other_mounts(pid_t pid)
{
    char path[48];
    struct stat ours, theirs;
    snprintf(path, sizeof path, "/proc/%d/ns/mnt", (int)pid);
    return stat("/proc/self/ns/mnt", &ours) == 0 && stat(path, &theirs) == 0 &&
           ours.st_ino != theirs.st_ino;
}

/* Anyone can take an abstract name, so another user's word counts for nothing. */
static struct holder holder_of_abstract_socket(const struct socket_dir *dir)
{
    struct sockaddr_un address = socket_dir_abstract_address(dir);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, socket_address_size(&address)) != 0)
        return (struct holder){0};
    struct ucred peer = connection_peer(fd);
    bool is_trusted = peer.uid == geteuid() || peer.uid == 0;
    return (struct holder){.exists = is_trusted && peer.pid && !has_other_mounts(peer.pid),
                           .pid = peer.pid};
}

static bool refuse(const struct socket_dir *dir, struct holder holder, struct error *error)
{
    int pid = (int)holder.pid;
    if (!pid)
        return error_set(error, ERROR_FAILED,
                         "a daemon holds %s/" LOCK_FILE_NAME " but does not listen there, and may "
                         "be in another container. Stop it, or set GPROFD_SOCKET_DIR",
                         dir->path);
    if (pid == 1 && dir->is_system)
        return error_set(error, ERROR_FAILED,
                         "systemd's sockets in %s have been deleted. Make them again with "
                         "`systemctl restart gprofd.socket gprofd-agent.socket`",
                         dir->path);
    if (!dir->is_system && !socket_dir_check(dir, geteuid(), error))
        return error_set(error, error->code, "the daemon (pid %d) cannot listen, as %s", pid,
                         error->message);
    if (process_is_stopped(holder.pid))
        return error_set(error, ERROR_FAILED,
                         "the daemon of %s (pid %d) is stopped, and cannot be reached. Continue it "
                         "with `kill -CONT %d`",
                         dir->path, pid, pid);
    return error_set(error, ERROR_FAILED,
                     "the daemon of %s (pid %d) is running but %s. Its log may say why; `kill %d` "
                     "has it store its history and exit",
                     dir->path, pid,
                     holder.is_busy ? "is still starting or stopping" : "does not listen there",
                     pid);
}

bool check_no_unreachable_daemon(const struct socket_dir *dir, struct error *error)
{
    for (int waited_ms = 0; !daemon_is_listening(dir); waited_ms += POLL_MS) {
        struct holder holder = holder_of_lock(dir);
        if (!holder.exists)
            holder = holder_of_abstract_socket(dir);
        if (!holder.exists)
            break;
        if (process_is_stopped(holder.pid) ||
            waited_ms >= (holder.is_busy ? STARTING_OR_STOPPING_MS : LISTENING_AGAIN_MS))
            return refuse(dir, holder, error);
        poll(NULL, 0, POLL_MS);
    }
    return true;
}
