/* Writes the files of include/spool_format.h. Runs in the sender. */
#include "agent/link/spool.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "agent/base/text.h"
#include "agent/batch/backlog.h"
#include "agent/link/dial.h"
#include "agent/link/link.h"
#include "agent/settings/run.h"
#include "spool_format.h"

enum { NAME_SIZE = 80, ABANDONED_SECONDS = 24 * 3600 };

static _Atomic bool forbidden;

/* What this stream has left already, before an exec that failed. */
static struct {
    uint64_t batch;
    size_t units;
} left;

void spool_start(void)
{
    bytes_zero(&left, sizeof left);
}

void spool_forbid(void)
{
    forbidden = true;
}

static bool stat_entry(int folder, const char *name, struct stat *status)
{
    return sys_call(SYS_newfstatat, folder, name, status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_own_file(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_nlink == 1 &&
           status->st_uid == sys_call(SYS_geteuid);
}

static void add_usage_name(struct text *text)
{
    text_add_number(text, (uint32_t)sys_call(SYS_geteuid));
    text_add(text, SPOOL_USAGE_SUFFIX);
}

bool spool_is_in_use(void)
{
    char directory[RUN_TEXT_SIZE], path[RUN_TEXT_SIZE + NAME_SIZE];
    dial_find_directory(directory);
    struct text text = TEXT_IN(path);
    text_add(&text, directory);
    text_add(&text, "/" SPOOL_FOLDER "/");
    add_usage_name(&text);
    struct stat status = {0};
    return stat_entry(AT_FDCWD, path, &status) && is_own_file(&status);
}

/* A daemon that was tried once, long ago, must not have every later program fill its folder. */
static bool daemon_is_expected(int folder)
{
    struct stat alive = {0};
    return dial_has_met_daemon() ||
           (stat_entry(folder, SPOOL_ALIVE_NAME, &alive) &&
            alive.st_mtim.tv_sec > sys_clock(CLOCK_REALTIME) / NS_PER_SECOND - ABANDONED_SECONDS);
}

static bool keeps_files_private(const struct stat *folder)
{
    return !(folder->st_mode & (S_IRGRP | S_IROTH)) &&
           (!(folder->st_mode & (S_IWGRP | S_IWOTH)) || (folder->st_mode & S_ISVTX));
}

/* Its owner gets our stacks and the run's token, and so is judged as a listener would be. */
static int open_folder(uint32_t *owner)
{
    char directory[RUN_TEXT_SIZE], path[RUN_TEXT_SIZE + sizeof SPOOL_FOLDER];
    dial_find_directory(directory);
    struct text text = TEXT_IN(path);
    text_add(&text, directory);
    text_add(&text, "/" SPOOL_FOLDER);
    int folder =
        (int)sys_call(SYS_openat, AT_FDCWD, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status = {0};
    if (folder >= 0 && sys_call(SYS_fstat, folder, &status) == 0 && keeps_files_private(&status) &&
        (dial_trusts(status.st_uid, directory) || dial_trusts(status.st_uid, path)) &&
        daemon_is_expected(folder)) {
        *owner = status.st_uid;
        return folder;
    }
    sys_close(folder);
    return -1;
}

static int create(int folder, const char *name, int flags)
{
    return (int)sys_call(SYS_openat, folder, name,
                         flags | O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                         S_IRUSR | S_IWUSR);
}

/* Writing past the limit would raise SIGXFSZ. */
static bool fits_file_size_limit(size_t size)
{
    struct rlimit limit = {0};
    return sys_call(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) == 0 && size <= limit.rlim_cur;
}

/* Looks again after appending, since other processes append too. */
static bool append_usage(int fd, size_t units)
{
    enum { MOST_UNITS = SPOOL_MAX_USER_SIZE / SPOOL_UNIT_SIZE };
    struct stat status = {0};
    struct vector zeros = {0};
    bool fits =
        sys_call(SYS_fstat, fd, &status) == 0 && is_own_file(&status) &&
        (size_t)status.st_size + units <= MOST_UNITS &&
        (!units || (vector_extend(&zeros, units) && sys_write_all(fd, zeros.bytes, units) == 0)) &&
        sys_call(SYS_fstat, fd, &status) == 0 && status.st_size <= MOST_UNITS;
    vector_free(&zeros);
    return fits;
}

static bool reserve(int folder, size_t size)
{
    char name[NAME_SIZE];
    struct text text = TEXT_IN(name);
    add_usage_name(&text);
    size_t units = GREATER((size + SPOOL_UNIT_SIZE - 1) / SPOOL_UNIT_SIZE, left.units);
    int fd = create(folder, name, O_APPEND);
    bool reserved =
        fd >= 0 && fits_file_size_limit(GREATER(size, 2 * SPOOL_MAX_USER_SIZE / SPOOL_UNIT_SIZE)) &&
        append_usage(fd, units - left.units);
    sys_close(fd);
    if (reserved)
        left.units = units;
    return reserved;
}

static void name_file(char name[NAME_SIZE], const char *suffix)
{
    const struct wire_hello *hello = link_hello();
    uint64_t stream[WIRE_ID_SIZE / sizeof(uint64_t)];
    bytes_copy(stream, hello->stream, sizeof stream);
    struct text text = text_in(name, NAME_SIZE);
    text_add_number(&text, (uint64_t)hello->started_ns);
    for (size_t i = 0; i < LENGTH_OF(stream); i++) {
        text_add(&text, "-");
        text_add_number(&text, stream[i]);
    }
    text_add(&text, suffix);
}

/* A daemon of another user can read it only if others may. They cannot learn its name. */
static bool let_daemon_read(int fd, uint32_t daemon_uid)
{
    return daemon_uid == 0 || daemon_uid == sys_call(SYS_geteuid) ||
           sys_call(SYS_fchmod, fd, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH) == 0;
}

static bool write_file(int folder, uint32_t daemon_uid, const struct vector *head)
{
    char partial[NAME_SIZE], ready[NAME_SIZE];
    name_file(partial, SPOOL_PARTIAL_SUFFIX);
    name_file(ready, SPOOL_READY_SUFFIX);
    int fd = create(folder, partial, O_EXCL);
    if (fd < 0)
        return false;
    bool written = let_daemon_read(fd, daemon_uid) &&
                   sys_write_all(fd, head->bytes, head->size) == 0 &&
                   sys_write_all(fd, backlog.frames.bytes, backlog.frames.size) == 0 &&
                   sys_call(SYS_renameat, folder, partial, folder, ready) == 0;
    sys_close(fd);
    if (!written)
        sys_call(SYS_unlinkat, folder, partial, 0);
    return written;
}

static bool make_head(struct vector *head)
{
    struct stat namespace = {0};
    sys_call(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &namespace, 0);
    struct spool_header header = {SPOOL_MAGIC, (uint32_t)sys_pid(), namespace.st_ino};
    return vector_append(head, &header, sizeof header) && link_describe_stream(head);
}

void spool_leave_backlog(void)
{
    if (forbidden || !backlog.frames.size || left.batch == backlog.sealed)
        return;
    uint32_t daemon_uid = 0;
    int folder = open_folder(&daemon_uid);
    struct vector head = {0};
    if (folder >= 0 && make_head(&head) && reserve(folder, head.size + backlog.frames.size) &&
        write_file(folder, daemon_uid, &head))
        left.batch = backlog.sealed;
    vector_free(&head);
    sys_close(folder);
}
