/* Connects to agent.sock. Runs in the sender. */
#include "agent/link/dial.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "agent/base/text.h"
#include "common/socket_dir.h"
#include "spool_format.h"

#define NOBODY UINT32_MAX

/* A forked child inherits this, and may no longer be able to see the directory. */
static struct {
    char directory[RUN_TEXT_SIZE];
    uint32_t uid;
} trusted = {.uid = NOBODY};

static bool stat_directory(const char *path, struct stat *status)
{
    return sys_call(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0 && S_ISDIR(status->st_mode);
}

void dial_find_directory(char directory[RUN_TEXT_SIZE])
{
    struct stat status = {0};
    struct user_socket_dir own;
    bool has_system_dir = !*this_run.socket_dir && stat_directory(SYSTEM_SOCKET_DIR, &status);
    text_copy(directory, RUN_TEXT_SIZE,
              socket_dir_choose(this_run.socket_dir, has_system_dir, this_run.daemon_uid, &own));
}

/* Only root can have given a directory away inside one that only root may write. */
static bool was_assigned_by_root(const char *directory, uint32_t uid)
{
    char path[RUN_TEXT_SIZE + sizeof "/" SPOOL_FOLDER "/.."];
    struct text text = TEXT_IN(path);
    text_add(&text, directory);
    text_add(&text, "/..");
    struct stat own = {0}, parent = {0};
    return stat_directory(directory, &own) && own.st_uid == uid && stat_directory(path, &parent) &&
           parent.st_uid == 0 && !(parent.st_mode & (S_IWGRP | S_IWOTH));
}

bool dial_trusts(uint32_t uid, const char *directory)
{
    return uid == 0 || uid == this_run.daemon_uid || uid == trusted.uid ||
           uid == sys_call(SYS_geteuid) || (directory && was_assigned_by_root(directory, uid));
}

bool dial_has_met_daemon(void)
{
    return trusted.uid != NOBODY;
}

void dial_forget_daemon(void)
{
    trusted.uid = NOBODY;
    *trusted.directory = '\0';
}

/* Whoever listens gets our stacks and open files, and anyone can make a socket under /tmp. */
static bool is_trusted(int fd, const char *directory, bool by_path)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (sys_call(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return false;
    if (!dial_trusts(peer.uid, by_path ? directory : NULL))
        return false;
    trusted.uid = peer.uid;
    if (directory != trusted.directory)
        text_copy(trusted.directory, sizeof trusted.directory, directory);
    return true;
}

static int dial(const char *directory, bool by_path)
{
    struct sockaddr_un address;
    bytes_zero(&address, sizeof address);
    address.sun_family = AF_UNIX;

    /* An abstract name starts with a NUL and needs none at its end. */
    char name[sizeof address.sun_path];
    struct text text = TEXT_IN(name);
    text_add(&text, by_path ? "" : WIRE_ABSTRACT_PREFIX);
    text_add(&text, directory);
    text_add(&text, by_path ? "/" AGENT_SOCKET_NAME : "");
    size_t length = (size_t)(text.end - name);
    bytes_copy(address.sun_path + !by_path, name, length);

    int fd = (int)sys_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fd;
    long result =
        sys_call(SYS_connect, fd, &address, offsetof(struct sockaddr_un, sun_path) + length + 1);
    if (result == 0 && is_trusted(fd, directory, by_path))
        return fd;
    sys_close(fd);
    return result < 0 ? (int)result : -EPERM;
}

int dial_daemon(void)
{
    char directory[RUN_TEXT_SIZE];
    dial_find_directory(directory);
    int fd = dial(directory, true);
    bool path_is_hidden = fd == -ENOENT || fd == -EACCES || fd == -ENOTDIR;
    if (path_is_hidden && *trusted.directory)
        return dial(trusted.directory, false);
    if (path_is_hidden && this_run.is_inherited)
        return dial(directory, false);
    return fd;
}
