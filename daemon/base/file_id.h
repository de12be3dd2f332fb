/* Tells whether a path still leads to the file that it did. Any thread may call. */
#ifndef DAEMON_BASE_FILE_ID_H
#define DAEMON_BASE_FILE_ID_H

#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>

/* Zeroed for no file. The number is not given to another file while this one is open or bound. */
struct file_id {
    dev_t device;
    ino_t inode;
};

static inline struct file_id file_id_at(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (struct file_id){status.st_dev, status.st_ino}
                                    : (struct file_id){0};
}

static inline struct file_id file_id_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (struct file_id){status.st_dev, status.st_ino}
                                   : (struct file_id){0};
}

/* Whether it has been deleted, moved or replaced. False for no file, and when there is no telling.
 */
static inline bool file_has_left(struct file_id id, const char *path)
{
    struct stat status;
    if (!id.inode)
        return false;
    if (stat(path, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ESTALE;
    return status.st_dev != id.device || status.st_ino != id.inode;
}

#endif
