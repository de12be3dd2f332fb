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

void tasks_read_name(struct thread *thread)
{
    if (thread->name_is_fresh)
        return;
    char name[WIRE_THREAD_NAME_SIZE] = {0};
    int fd = tasks_open(thread->tid, "comm");
    long length = fd < 0 ? fd : sys_call(SYS_read, fd, name, sizeof name);
    sys_close(fd);
    if (length > 0) {
        name[length - 1] = '\0';
        bytes_copy(thread->name, name, sizeof name);
    }
}

/* The state follows the name, which may hold any character. */
static const char *state_in(const char *line, long length)
{
    while (length > 0 && line[length] != ')')
        length--;
    return length > 0 ? text_next_word(line + length) : "";
}

bool tasks_is_asleep(int tid)
{
    char line[64] = {0};
    int fd = tasks_open(tid, "stat");
    char state = *state_in(line, fd < 0 ? fd : sys_call(SYS_read, fd, line, sizeof line - 1));
    sys_close(fd);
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
    enum { STATE_FIELD = 3, THREADS_FIELD = 20, EXIT_CODE_FIELD = 52 };
    static char line[1024];
    const char *field =
        state_in(line, sys_read_file(AT_FDCWD, "/proc/self/stat", line, sizeof line));
    if (*field != 'Z')
        return false;

    /* The main thread is counted until the whole process has ended. */
    for (int number = STATE_FIELD; number < EXIT_CODE_FIELD; number++) {
        if (number == THREADS_FIELD && !text_after(field, "2 "))
            return false;
        field = text_next_word(field);
    }
    *status = WEXITSTATUS((int)text_number(&field, 10));
    return true;
}
