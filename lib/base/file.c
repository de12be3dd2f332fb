/* Reads files under a cap, and replaces them by renaming. */
#include "lib/base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/kernel.h"
#include "lib/base/cleanup.h"

enum { READ_SIZE = 64 << 10, MAX_LINKS = 40, MAX_TEMPORARY_NAMES = 100 };

/* Where a path leads once its last component is no symbolic link. */
struct destination {
    char path[PATH_MAX];
    int descriptor; /* one of ours that the path stands for, or -1 */
    bool exists;
    struct stat status;
};

static bool cannot_read(const char *path, struct error *error)
{
    return error_set(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "cannot read %s: %s",
                     path, strerror(errno));
}

static bool cannot_write(const char *path, struct error *error)
{
    return error_set(error, ERROR_FAILED, "cannot write %s: %s", path, strerror(errno));
}

static bool too_large(const char *path, size_t max_size, struct error *error)
{
    return error_set(error, ERROR_LIMIT, "cannot read %s: it is larger than the limit of %zu bytes",
                     path, max_size);
}

bool file_read(struct buffer *out, const char *path, size_t max_size, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return cannot_read(path, error);
    if (S_ISREG(status.st_mode) && (uint64_t)status.st_size > max_size)
        return too_large(path, max_size, error);

    for (size_t start = out->size; out->size - start <= max_size;) {
        size_t before = out->size;
        char *room = buffer_extend(out, READ_SIZE);
        if (!room)
            return error_no_memory(error);
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, READ_SIZE));
        buffer_truncate(out, before + (got > 0 ? (size_t)got : 0));
        if (got <= 0)
            return got == 0 || cannot_read(path, error);
    }
    return too_large(path, max_size, error);
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        ssize_t written = write(fd, next, size);
        if (written >= 0) {
            next += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

/* Opening such a name afresh would lose the position of `>>`, and fail for a socket. */
static int descriptor_named(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        size_t length = strlen(folders[i]);
        if (strncmp(path, folders[i], length) != 0)
            continue;
        char *end;
        long number = strtol(path + length, &end, 10);
        if (end > path + length && !*end && number >= 0 && number <= INT_MAX)
            return (int)number;
    }
    if (!strcmp(path, "/dev/stderr"))
        return STDERR_FILENO;
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdout") ? STDOUT_FILENO : -1;
}

/* The length of a path up to and with its last slash. */
static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

static bool replace_end(char path[PATH_MAX], size_t kept, const char *end)
{
    if ((size_t)snprintf(path + kept, PATH_MAX - kept, "%s", end) < PATH_MAX - kept)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

static bool follow_links(struct destination *to)
{
    for (int links = 0; links < MAX_LINKS; links++) {
        char target[PATH_MAX];
        ssize_t size = readlink(to->path, target, sizeof target - 1);
        if (size < 0)
            return true;
        target[size] = '\0';
        if (!replace_end(to->path, target[0] == '/' ? 0 : folder_length(to->path), target))
            return false;
        if (to->path[0] == '/' && (to->descriptor = descriptor_named(to->path)) >= 0)
            return true;
    }
    errno = ELOOP;
    return false;
}

static bool find_destination(struct destination *to, const char *path)
{
    *to = (struct destination){.descriptor = descriptor_named(path)};
    if (to->descriptor >= 0)
        return true;
    /* The kernel follows the links first, so that its rules on links in shared folders hold. */
    to->exists = stat(path, &to->status) == 0;
    if (!to->exists && (errno != ENOENT || !*path))
        return false;
    if (to->exists && S_ISDIR(to->status.st_mode)) {
        errno = EISDIR;
        return false;
    }
    return replace_end(to->path, 0, path) && follow_links(to);
}

static bool is_stream(const struct destination *to)
{
    return to->exists && !S_ISREG(to->status.st_mode);
}

static int create_beside(const char *path, mode_t mode, char temporary[PATH_MAX])
{
    for (int attempt = 0; attempt < MAX_TEMPORARY_NAMES; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".gprofd-%d-%d.tmp", (int)syscall(SYS_gettid), attempt);
        if (!replace_end(temporary, 0, path) || !replace_end(temporary, folder_length(path), name))
            return -1;
        int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

static bool replace_file(const struct destination *to, const void *bytes, size_t size)
{
    char temporary[PATH_MAX];
    mode_t mode = to->exists ? to->status.st_mode & 0777 : 0666;
    AUTO_CLOSE int fd = create_beside(to->path, mode, temporary);
    if (fd < 0)
        return false;
    if (to->exists)
        fchmod(fd, mode); /* undoes the umask, where the file system allows */
    if (file_write_all(fd, bytes, size) && (fdatasync(fd) == 0 || errno == EINVAL) &&
        rename(temporary, to->path) == 0)
        return true;
    int reason = errno;
    unlink(temporary);
    errno = reason;
    return false;
}

static bool write_to(const struct destination *to, const char *path, const void *bytes, size_t size)
{
    if (to->descriptor >= 0)
        return file_write_all(to->descriptor, bytes, size);
    if (!is_stream(to))
        return (!to->exists || access(path, W_OK) == 0) && replace_file(to, bytes, size);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return fd >= 0 && file_write_all(fd, bytes, size);
}

bool file_write(const char *path, const void *bytes, size_t size, struct error *error)
{
    struct destination to;
    if (find_destination(&to, path) && write_to(&to, path, bytes, size))
        return true;
    return cannot_write(strcmp(path, "-") ? path : "the output", error);
}

bool file_write_buffer(const char *path, const struct buffer *content, struct error *error)
{
    if (content->failed)
        return error_no_memory(error);
    return file_write(path, content->data, content->size, error);
}

bool file_check_writable(const char *path, struct error *error)
{
    struct destination to;
    if (!find_destination(&to, path))
        return cannot_write(path, error);
    if (to.descriptor >= 0)
        return true;
    if (to.exists && access(path, W_OK) < 0)
        return cannot_write(path, error);
    if (is_stream(&to))
        return true;
    return (replace_end(to.path, folder_length(to.path), ".") &&
            access(to.path, W_OK | X_OK) == 0) ||
           cannot_write(path, error);
}

/* A container may allow a billion descriptors, so trying every number is the last resort. */
void file_close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files) {
        for (long fd = sysconf(_SC_OPEN_MAX); fd-- > first;)
            close((int)fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd >= first && fd != dirfd(open_files))
            close(fd);
    }
    closedir(open_files);
}
