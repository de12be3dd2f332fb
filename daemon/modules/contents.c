/* Checks, compares and copies a peer's files. */
#include "daemon/modules/contents.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"

/* A copy leaves this much of the disk free, since samples matter more. */
enum { CHUNK_SIZE = 64 << 10, DISK_RESERVE = 4 << 20 };

static struct file_stamp stamp_of(const struct stat *status)
{
    return (struct file_stamp){(uint64_t)status->st_size,
                               status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec};
}

static bool read_exactly(int fd, char *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, bytes + done, size - done, (off_t)(offset + done));
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool contents_check(int fd, struct file_stamp stamp, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return error_set(error, ERROR_BAD_FILE, "it is not a regular file");
    struct file_stamp now = stamp_of(&status);
    if (now.size > MAX_MODULE_SIZE)
        return error_set(error, ERROR_BAD_FILE, "it has %s, and the limit is %s",
                         size_format(now.size).text, size_format(MAX_MODULE_SIZE).text);
    if ((stamp.size && stamp.size != now.size) ||
        (stamp.modified_ns && stamp.modified_ns != now.modified_ns))
        return error_set(error, ERROR_BAD_FILE, "it was overwritten before it could be copied");

    /* Files in /proc claim to be empty, and reading some of them blocks. */
    char magic[SELFMAG];
    if (now.size < sizeof(Elf32_Ehdr) || !read_exactly(fd, magic, sizeof magic, 0) ||
        memcmp(magic, ELFMAG, SELFMAG) != 0)
        return error_set(error, ERROR_BAD_FILE, "it is not a readable ELF file");
    return true;
}

static size_t chunk_at(uint64_t offset, uint64_t size)
{
    return size - offset < CHUNK_SIZE ? size - offset : CHUNK_SIZE;
}

bool contents_are_equal(int fd, int other_fd, uint64_t size)
{
    char one[CHUNK_SIZE], other[CHUNK_SIZE];
    for (uint64_t offset = 0; offset < size; offset += CHUNK_SIZE) {
        size_t length = chunk_at(offset, size);
        if (!read_exactly(fd, one, length, offset) ||
            !read_exactly(other_fd, other, length, offset) || memcmp(one, other, length) != 0)
            return false;
    }
    return true;
}

bool contents_copy(int fd, uint64_t size, int directory, const char *name, struct error *error)
{
    struct statvfs disk;
    if (fstatvfs(directory, &disk) == 0 && disk.f_blocks &&
        (uint64_t)disk.f_bavail * disk.f_frsize < size + DISK_RESERVE)
        return error_set(error, ERROR_FAILED, "the disk is full");
    struct stat before;
    AUTO_CLOSE int copy = openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (copy < 0 || fstat(fd, &before) != 0)
        return error_set(error, ERROR_FAILED, "%s", strerror(errno));

    char chunk[CHUNK_SIZE];
    for (uint64_t offset = 0; offset < size; offset += CHUNK_SIZE) {
        size_t length = chunk_at(offset, size);
        if (!read_exactly(fd, chunk, length, offset))
            return error_set(error, ERROR_BAD_FILE, "it shrank or failed while it was being read");
        if (!file_write_all(copy, chunk, length))
            return error_set(error, ERROR_FAILED, "%s", strerror(errno));
    }
    if (!contents_check(fd, (struct file_stamp){size, stamp_of(&before).modified_ns}, error))
        return false;
    return fdatasync(copy) == 0 || error_set(error, ERROR_FAILED, "%s", strerror(errno));
}
