/* Keeps the spool's folder, and decides which of its files are read and removed. */
#include "daemon/spool/spool.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/base/log.h"
#include "daemon/spool/replay.h"
#include "lib/base/cleanup.h"
#include "spool_format.h"

#define RETRY_NS SECOND
#define TOUCH_PERIOD_NS HOUR
/* How long a file may take to be written, or wait for its run to be known or to have room. */
#define TIMEOUT_NS MINUTE

enum { PRIVATE_MODE = 0700, SHARED_MODE = 01733 };

/* One pass over the folder. */
struct scan {
    struct spool *spool;
    int folder;
    bool has_left_files;
    TABLE(struct user_share {
        uid_t key;
        uint64_t size;
    })
    shares;
};

static void free_names(struct spool_names *names)
{
    ARRAY_EACH (name, &names->list)
        free(*name);
    ARRAY_FREE(&names->list);
}

static bool add_name(struct spool_names *names, const char *name)
{
    char *copy = ARRAY_RESERVE(&names->list, 1) ? strdup(name) : NULL;
    if (copy)
        names->list.items[names->list.count++] = copy;
    return copy;
}

static bool ends_with(const char *name, const char *suffix)
{
    size_t length = strlen(name), suffix_length = strlen(suffix);
    return length >= suffix_length && !strcmp(name + length - suffix_length, suffix);
}

/* Only root's runs have descendants of other users. */
static mode_t wanted_mode(const struct settings *settings)
{
    return settings->system || geteuid() == 0 ? SHARED_MODE : PRIVATE_MODE;
}

static bool check_folder(const struct settings *settings, int folder, struct error *error)
{
    struct stat status;
    if (folder < 0 || fstat(folder, &status) != 0)
        return error_set(error, ERROR_FAILED, "%s", strerror(errno));
    if (status.st_uid != geteuid())
        return error_set(error, ERROR_DENIED, "it belongs to user %u", (unsigned)status.st_uid);
    return (status.st_mode & ALLPERMS) == wanted_mode(settings) ||
           fchmod(folder, wanted_mode(settings)) == 0 ||
           error_set(error, ERROR_FAILED, "%s", strerror(errno));
}

/* By its path each time, since a cleaner may have removed it. */
static int open_folder(struct spool *spool)
{
    enum { FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
    const struct socket_dir *dir = &spool->archive->settings->sockets;
    char path[PATH_MAX + sizeof "/" SPOOL_FOLDER];
    snprintf(path, sizeof path, "%s/" SPOOL_FOLDER, dir->path);
    struct error error;
    AUTO_CLOSE int folder = open(path, FLAGS);
    bool is_safe = folder >= 0 || socket_dir_prepare(dir, &error);
    if (folder < 0 && is_safe && mkdir(path, PRIVATE_MODE) == 0) {
        folder = open(path, FLAGS);
        spool->touched_ns = 0;
    }
    bool is_usable = is_safe && check_folder(spool->archive->settings, folder, &error);
    watch_add(&spool->watch, path);
    if (!is_usable && !spool->is_unusable)
        log_line("cannot use %s (%s), so processes that end while gprofd is away lose their data",
                 path, error.message);
    spool->is_unusable = !is_usable;
    return is_usable ? take_fd(&folder) : -1;
}

/* Made afresh, since anyone may have put something under that name. */
static void touch_alive_file(struct spool *spool, int folder)
{
    if (spool->touched_ns && monotonic_ns() - spool->touched_ns < TOUCH_PERIOD_NS)
        return;
    spool->touched_ns = monotonic_ns();
    unlinkat(folder, SPOOL_ALIVE_NAME, 0);
    AUTO_CLOSE int fd =
        openat(folder, SPOOL_ALIVE_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static void remove_files(struct spool *spool, struct spool_names *names)
{
    AUTO_CLOSE int folder = names->list.count ? open_folder(spool) : -1;
    ARRAY_EACH (name, &names->list)
        unlinkat(folder, *name, 0);
    free_names(names);
}

static void on_stored(void *context)
{
    struct spool *spool = context;
    if (!spool->archive->outbox.failure[0])
        remove_files(spool, &spool->storing);
    if (spool->storing.list.count || spool->taken.list.count)
        timer_start_within(&spool->timer, RETRY_NS);
}

/* While storing fails, the same files wait again. */
static void wait_for_storing(struct spool *spool)
{
    if (spool->waiter.round)
        return;
    if (!spool->storing.list.count) {
        free_names(&spool->storing);
        spool->storing = spool->taken;
        spool->taken = (struct spool_names){0};
    }
    if (spool->storing.list.count)
        archive_wait(spool->archive, &spool->waiter, false);
}

static bool is_overdue(const struct scan *scan, const struct stat *status)
{
    int64_t since_ns =
        later(status->st_ctim.tv_sec * SECOND, scan->spool->archive->loop->started_ns);
    return realtime_ns() - since_ns > TIMEOUT_NS;
}

/* Agents keep to this bound themselves. The margin is for those that write as it is renewed. */
static bool charge(struct scan *scan, const struct stat *status, struct error *error)
{
    struct user_share *share = TABLE_INTERN(&scan->shares, &status->st_uid);
    if (!share)
        return error_no_memory(error);
    if (status->st_size <= SPOOL_MAX_USER_SIZE)
        share->size += (uint64_t)later(status->st_size, SPOOL_UNIT_SIZE);
    return (status->st_size <= SPOOL_MAX_USER_SIZE &&
            share->size <= 2 * (uint64_t)SPOOL_MAX_USER_SIZE) ||
           error_set(error, ERROR_BAD_FILE, "its user has left over %d MiB",
                     SPOOL_MAX_USER_SIZE >> 20);
}

/* Renaming comes before reading, so that a newer file of the stream is never removed unread, and a
 * file that could not be removed is never read. The inode keeps two files of one stream apart. */
static bool mark_as_taken(struct scan *scan, const char *name, const struct stat *status,
                          char taken[NAME_MAX + 1])
{
    snprintf(taken, NAME_MAX + 1, "%.*s.%llu" SPOOL_TAKEN_SUFFIX,
             (int)earlier((int64_t)strcspn(name, "."), NAME_MAX / 2), name,
             (unsigned long long)status->st_ino);
    return renameat(scan->folder, name, scan->folder, taken) == 0;
}

static bool read_file(struct scan *scan, const char *name, const struct stat *status,
                      struct error *error)
{
    struct agents *agents = scan->spool->agents;
    char taken[NAME_MAX + 1];
    if (!charge(scan, status, error) || !replay_check(agents, scan->folder, name, error))
        return false;
    if (!mark_as_taken(scan, name, status, taken))
        return error_set(error, ERROR_FAILED, "it cannot be renamed: %s", strerror(errno));
    if (!replay_file(agents, scan->folder, taken, error))
        log_peer("lost the rest of what a process of user %u left in the spool: %s",
                 (unsigned)status->st_uid, error->message);
    add_name(&scan->spool->taken, taken);
    return true;
}

static void visit(struct scan *scan, const char *name)
{
    struct stat status;
    struct error error;
    if (fstatat(scan->folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return;
    if (!ends_with(name, SPOOL_READY_SUFFIX) && !ends_with(name, SPOOL_TAKEN_SUFFIX))
        error_format(&error, ERROR_FAILED, "it was never finished");
    else if (read_file(scan, name, &status, &error))
        return;
    if ((!strcmp(error.code, ERROR_BAD_FILE) || is_overdue(scan, &status)) &&
        unlinkat(scan->folder, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) == 0)
        log_peer("removed a file of user %u from the spool: %s", (unsigned)status.st_uid,
                 error.message);
    else
        scan->has_left_files = true;
}

static void list_files(const struct scan *scan, struct spool_names *names)
{
    AUTO_CLOSE int fd = fcntl(scan->folder, F_DUPFD_CLOEXEC, 0);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return;
    take_fd(&fd);
    for (struct dirent *entry; names->list.count < MAX_SPOOL_FILES && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!strcmp(name, ".") || !strcmp(name, "..") || !strcmp(name, SPOOL_ALIVE_NAME))
            continue;
        if (ends_with(name, SPOOL_USAGE_SUFFIX))
            unlinkat(scan->folder, name, 0);
        else if (!scan->spool->has_scanned || !ends_with(name, SPOOL_TAKEN_SUFFIX))
            add_name(names, name);
    }
    closedir(listing);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void scan_folder(void *context)
{
    struct spool *spool = context;
    AUTO_CLOSE int folder = open_folder(spool);
    timer_start(&spool->timer, folder < 0 ? TIMEOUT_NS : TOUCH_PERIOD_NS);
    if (folder < 0)
        return;
    touch_alive_file(spool, folder);
    struct scan scan = {.spool = spool, .folder = folder};
    CLEANUP(free_names) struct spool_names names = {0};
    list_files(&scan, &names);
    /* So that a run's processes are met in order, and with their descriptors if they have any. */
    if (names.list.count)
        agents_catch_up(spool->agents);
    ARRAY_SORT(&names.list, compare_names);
    ARRAY_EACH (name, &names.list)
        visit(&scan, *name);
    table_free(&scan.shares);
    spool->has_scanned = true;
    wait_for_storing(spool);
    if (scan.has_left_files)
        timer_start_within(&spool->timer, RETRY_NS);
}

void spool_take(struct spool *spool)
{
    watch_catch_up(&spool->watch);
}

void spool_open(struct spool *spool, struct agents *agents, struct archive *archive)
{
    *spool = (struct spool){
        .archive = archive, .agents = agents, .waiter = {.done = on_stored, .context = spool}};
    timer_init(&spool->timer, archive->loop->base, scan_folder, spool);
    watch_start(&spool->watch, archive->loop->base, scan_folder, spool);
}

void spool_close(struct spool *spool, bool is_stored)
{
    if (!spool->archive)
        return;
    timer_stop(&spool->timer);
    watch_stop(&spool->watch);
    archive_stop_waiting(spool->archive, &spool->waiter);
    if (is_stored) {
        remove_files(spool, &spool->storing);
        remove_files(spool, &spool->taken);
    }
    free_names(&spool->storing);
    free_names(&spool->taken);
    spool->archive = NULL;
}
