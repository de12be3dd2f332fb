/* Reads /proc/self/task. Runs in the sender.
 * No directory is held open, since that would be a way out of the host's chroot. */
#include "agent/record/tasks.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/base/tally.h"
#include "agent/base/text.h"

#define TASKS "/proc/self/task"

int tasks_open(int tid, const char *file)
{
    char path[64];
    struct text text = TEXT_IN(path);
    text_add(&text, TASKS "/");
    text_add_number(&text, (uint64_t)tid);
    text_add(&text, "/");
    text_add(&text, file);
    return sys_open(AT_FDCWD, path);
}

long tasks_read_held(struct task_file *held, int highest_fd, int tid, const char *file, char *text,
                     size_t capacity)
{
    int fd = held->fd_plus_one ? held->fd_plus_one - 1 : tasks_open(tid, file);
    long length = fd < 0 ? fd : sys_call(SYS_pread64, fd, text, capacity - 1, 0);
    text[GREATER(length, 0)] = '\0';
    held->fd_plus_one = GREATER(fd + 1, 0);
    if (fd > highest_fd)
        tasks_close_held(held);
    return length;
}

void tasks_close_held(struct task_file *held)
{
    sys_close(held->fd_plus_one - 1);
    held->fd_plus_one = 0;
}

long tasks_read(int tid, const char *file, char *text, size_t capacity)
{
    return tasks_read_held(&(struct task_file){0}, -1, tid, file, text, capacity);
}

void tasks_read_name(struct thread *thread)
{
    char name[WIRE_THREAD_NAME_SIZE + 1] = {0};
    long length = thread->name_is_fresh ? 0 : tasks_read(thread->tid, "comm", name, sizeof name);
    if (length > 0) {
        name[length - 1] = '\0';
        bytes_copy(thread->name, name, sizeof thread->name);
    }
}

/* The name may hold any character. */
const char *tasks_stat_field(const char *stat, int number)
{
    const char *field = stat + text_length(stat);
    while (field > stat && *field != ')')
        field--;
    if (field == stat)
        return "";
    for (; number >= STAT_STATE; number--)
        field = text_next_word(field);
    return field;
}

bool tasks_is_asleep(int tid)
{
    char stat[64];
    tasks_read(tid, "stat", stat, sizeof stat);
    char state = *tasks_stat_field(stat, STAT_STATE);
    return state == 'S' || state == 'Z';
}

void tasks_adopt(int tid)
{
    struct thread *thread = sys_clock(thread_clock(tid)) >= 0 ? thread_claim() : NULL;
    if (thread) {
        thread->tid = tid;
        thread->found_by_scan = true;
        thread->state = THREAD_RUNNING;
    }
}

static void adopt_all_but(struct tally *known, int directory)
{
    static _Alignas(struct dirent64) char listing[4096];
    long size;
    while ((size = sys_call(SYS_getdents64, directory, listing, sizeof listing)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(listing + at);
            const char *name = entry->d_name;
            uint64_t tid = text_number(&name, 10);
            if (tid && !tally_get(known, &tid, 1, 0) && !threads_starting)
                tasks_adopt((int)tid);
            at += entry->d_reclen;
        }
    }
}

bool tasks_adopt_unknown(size_t known)
{
    /* The directory has a link for each thread, and two more. */
    struct stat status = {0};
    if (threads_starting || sys_call(SYS_newfstatat, AT_FDCWD, TASKS, &status, 0) < 0 ||
        status.st_nlink <= known + 2)
        return false;

    struct tally tids = {0};
    uint64_t tid = (uint64_t)sys_tid();
    bool listed = tally_get(&tids, &tid, 1, SIZE_MAX);
    THREADS_EACH (thread) {
        tid = (uint64_t)thread->tid;
        listed = listed && tally_get(&tids, &tid, 1, SIZE_MAX);
    }
    int directory = listed ? sys_open(AT_FDCWD, TASKS) : -1;
    if (directory >= 0)
        adopt_all_but(&tids, directory);
    sys_close(directory);
    tally_free(&tids);
    return true;
}

bool tasks_only_caller_remains(int *status)
{
    enum { STAT_THREADS = 20, STAT_EXIT_CODE = 52 };
    static char stat[1024];
    sys_read_file(AT_FDCWD, "/proc/self/stat", stat, sizeof stat);

    /* The main thread is counted until the whole process has ended. */
    if (*tasks_stat_field(stat, STAT_STATE) != 'Z' ||
        !text_after(tasks_stat_field(stat, STAT_THREADS), "2 "))
        return false;
    const char *field = tasks_stat_field(stat, STAT_EXIT_CODE);
    *status = WEXITSTATUS((int)text_number(&field, 10));
    return true;
}
