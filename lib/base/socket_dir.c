/* Finds the socket directory, and checks who could tamper with it. */
#include "lib/base/socket_dir.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "lib/base/cleanup.h"
#include "wire.h"

/* Other users may reach the sockets, since a run's workers may change uid, but not list them. */
enum { SOCKET_DIR_MODE = 0711, PARENT_MODE = 0755 };

#define LONGEST_PATH (sizeof((struct sockaddr_un){0}.sun_path) - sizeof "/" CONTROL_SOCKET_NAME)

static bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool set_path(struct socket_dir *dir, const char *path, struct error *error)
{
    char base[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(base, sizeof base))
        return error_set(error, ERROR_FAILED, "cannot find the socket directory %s: %s", path,
                         strerror(errno));
    snprintf(dir->path, sizeof dir->path, "%s%s%s", base, base[0] && base[1] ? "/" : "", path);
    size_t length = strlen(dir->path);
    while (length > 1 && dir->path[length - 1] == '/')
        dir->path[--length] = '\0';
    if (length > LONGEST_PATH)
        return error_set(error, ERROR_FAILED,
                         "the socket directory %s is too long: choose one of at most %zu bytes",
                         dir->path, LONGEST_PATH);
    dir->is_system = !strcmp(dir->path, SYSTEM_SOCKET_DIR);
    return true;
}

bool socket_dir_find(struct socket_dir *dir, const char *option, struct error *error)
{
    *dir = (struct socket_dir){0};
    struct user_socket_dir own;
    const char *path = socket_dir_choose(option && *option ? option : getenv(SOCKET_DIR_VARIABLE),
                                         is_directory(SYSTEM_SOCKET_DIR), geteuid(), &own);
    dir->is_fallback = path == own.path;
    return set_path(dir, path, error);
}

struct sockaddr_un socket_dir_address(const struct socket_dir *dir, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", dir->path, name);
    return address;
}

struct sockaddr_un socket_dir_abstract_address(const struct socket_dir *dir)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, WIRE_ABSTRACT_PREFIX "%s",
             dir->path);
    return address;
}

socklen_t socket_address_size(const struct sockaddr_un *address)
{
    if (address->sun_path[0])
        return sizeof *address;
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static bool is_trusted(uid_t owner, uid_t daemon_user)
{
    /* In a user namespace, root's files belong to whoever appears to own "/". */
    struct stat root;
    return owner == 0 || owner == geteuid() || owner == daemon_user ||
           (stat("/", &root) == 0 && owner == root.st_uid);
}

static bool others_may_write(const struct stat *status)
{
    /* A group with its owner's number is that user's private one, by convention. */
    return (status->st_mode & S_IWOTH) ||
           ((status->st_mode & S_IWGRP) && status->st_gid != 0 && status->st_gid != status->st_uid);
}

static bool check_step(const struct socket_dir *dir, const char *step, bool is_last,
                       uid_t daemon_user, struct error *error)
{
    struct stat status;
    if (lstat(step, &status) != 0)
        return errno == ENOENT ||
               error_set(error, ERROR_DENIED, "cannot use the socket directory %s: %s: %s",
                         dir->path, step, strerror(errno));
    if (!is_trusted(status.st_uid, daemon_user))
        return error_set(error, ERROR_DENIED,
                         "the socket directory %s is not safe: %s belongs to user %u. Remove it, "
                         "or set GPROFD_SOCKET_DIR to a directory of your own",
                         dir->path, step, (unsigned)status.st_uid);
    if (S_ISLNK(status.st_mode))
        return true;
    if (!S_ISDIR(status.st_mode))
        return error_set(error, ERROR_FAILED,
                         "cannot use the socket directory %s: %s is not a directory", dir->path,
                         step);
    /* The sticky bit protects what a directory holds, but not a name that is still free. */
    if (others_may_write(&status) && (is_last || !(status.st_mode & S_ISVTX)))
        return error_set(error, ERROR_DENIED,
                         "the socket directory %s is not safe: other users may write to %s. Run "
                         "chmod go-w on it, or set GPROFD_SOCKET_DIR to a directory of your own",
                         dir->path, step);
    return true;
}

static bool check_steps(const struct socket_dir *dir, const char *path, uid_t daemon_user,
                        struct error *error)
{
    char step[PATH_MAX];
    for (size_t length = 1;; length++) {
        if (path[length] && path[length] != '/')
            continue;
        snprintf(step, sizeof step, "%.*s", (int)length, path);
        if (!check_step(dir, step, !path[length], daemon_user, error))
            return false;
        if (!path[length])
            return true;
    }
}

bool socket_dir_check(const struct socket_dir *dir, uid_t daemon_user, struct error *error)
{
    if (dir->is_fallback)
        daemon_user = geteuid();
    char resolved[PATH_MAX];
    return check_steps(dir, dir->path, daemon_user, error) &&
           (!realpath(dir->path, resolved) || check_steps(dir, resolved, daemon_user, error));
}

bool make_directories(const char *path, mode_t mode, struct error *error)
{
    char step[PATH_MAX];
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    for (size_t length = 1; length <= end; length++) {
        if (length < end && path[length] != '/')
            continue;
        snprintf(step, sizeof step, "%.*s", (int)length, path);
        mode_t wanted = length < end ? PARENT_MODE : mode;
        if (is_directory(step))
            continue;
        if (mkdir(step, wanted) == 0 ? chmod(step, wanted) != 0 : errno != EEXIST)
            return error_set(error, ERROR_FAILED, "cannot make the directory %s: %s", step,
                             strerror(errno));
    }
    return true;
}

bool socket_dir_prepare(const struct socket_dir *dir, struct error *error)
{
    return socket_dir_check(dir, geteuid(), error) &&
           make_directories(dir->path, SOCKET_DIR_MODE, error) &&
           socket_dir_check(dir, geteuid(), error);
}
