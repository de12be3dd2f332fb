/* Reads a process's files under /proc. */
#include "client/trace/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/kernel.h"
#include "lib/base/cleanup.h"

enum { READ_SIZE = 16 << 10, MAX_FILE_SIZE = 256 << 20 };

bool process_read_file(int directory, struct buffer *text, const char *format, ...)
{
    char name[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    buffer_truncate(text, 0);
    AUTO_CLOSE int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
    char chunk[READ_SIZE];
    ssize_t size = -1;
    while (fd >= 0 && text->size < MAX_FILE_SIZE && (size = read(fd, chunk, sizeof chunk)) > 0)
        buffer_append(text, chunk, (size_t)size);
    return size == 0 && !text->failed;
}

const char *process_field(const struct buffer *status, const char *label)
{
    const char *found = strstr(buffer_text(status), label);
    return found ? found + strlen(label) : "";
}

static int number_field(const struct buffer *status, const char *label)
{
    return (int)strtol(process_field(status, label), NULL, 10);
}

/* Such a line has an id for each pid namespace, the innermost last. */
static pid_t inner_id(const struct buffer *status, const char *label, pid_t outer)
{
    const char *ids = process_field(status, label);
    const char *last = memrchr(ids, '\t', strcspn(ids, "\n"));
    return last ? (pid_t)strtol(last, NULL, 10) : outer;
}

static struct process_thread parse_thread(const struct buffer *status, pid_t tid)
{
    static const char agents_name[] = "gprof-agent\n", shadow_stack[] = "shstk";
    return (struct process_thread){
        .tid = tid,
        .inner_tid = inner_id(status, "\nNSpid:", tid),
        .tracer = number_field(status, "\nTracerPid:\t"),
        .state = *process_field(status, "\nState:\t"),
        .seccomp_mode = number_field(status, "\nSeccomp:\t"),
        .caught_signals = strtoull(process_field(status, "\nSigCgt:\t"), NULL, 16),
        .has_shadow_stack = !strncmp(process_field(status, "\nx86_Thread_features:\t"),
                                     shadow_stack, strlen(shadow_stack)),
        .is_agents = !strncmp(process_field(status, "Name:\t"), agents_name, strlen(agents_name)),
    };
}

static void open_view(struct process *process)
{
    char name[32];
    cleanup_close(&process->view);
    process->view = -1;
    if (!process->threads.count)
        return;
    snprintf(name, sizeof name, "task/%d", (int)process->threads.items[0].tid);
    process->view = openat(process->directory, name, O_PATH | O_CLOEXEC);
}

bool process_list_threads(struct process *process)
{
    AUTO_CLOSE int fd = openat(process->directory, "task", O_RDONLY | O_CLOEXEC);
    DIR *tasks = fdopendir(fd);
    AUTO_BUFFER struct buffer status = {0};
    process->threads.count = 0;
    for (const struct dirent *task; tasks && (task = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
        if (!tid || !process_read_file(fd, &status, "%d/status", (int)tid))
            continue;
        struct process_thread thread = parse_thread(&status, tid);
        if (thread.state != 'Z' && thread.state != 'X' && !ARRAY_PUSH(&process->threads, thread))
            break;
    }
    if (tasks && take_fd(&fd) >= 0)
        closedir(tasks);
    open_view(process);
    return process->threads.count;
}

static bool open_directory(struct process *process, pid_t pid, struct buffer *status)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", (int)pid);
    cleanup_close(&process->directory);
    process->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!process_read_file(process->directory, status, "status"))
        return false;
    process->pid = number_field(status, "\nTgid:\t");
    return true;
}

bool process_open(struct process *process, pid_t pid, struct error *error)
{
    AUTO_BUFFER struct buffer status = {0};
    if (!open_directory(process, pid, &status) ||
        (process->pid != pid && !open_directory(process, process->pid, &status)))
        return error_set(error, ERROR_NOT_FOUND, "there is no process %d", (int)pid);
    const char *name = process_field(&status, "Name:\t");
    const char *uids = process_field(&status, "\nUid:\t");
    snprintf(process->name, sizeof process->name, "%.*s", (int)strcspn(name, "\n"), name);
    process->uid = (uid_t)strtoul(uids + strcspn(uids, "\t"), NULL, 10);
    process->inner_pid = inner_id(&status, "\nNStgid:", process->pid);
    return process_list_threads(process) ||
           error_set(error, ERROR_NOT_FOUND, "process %d has exited", (int)process->pid);
}

void process_close(struct process *process)
{
    cleanup_close(&process->directory);
    cleanup_close(&process->view);
    ARRAY_FREE(&process->threads);
    *process = (struct process)PROCESS_NONE;
}

/* The line is "running", or the call's number, its arguments if it is one, the sp and the pc. */
struct system_call process_blocked_call(const struct process *process, pid_t tid, uintptr_t *pc)
{
    struct system_call call = {.number = NO_SYSTEM_CALL};
    AUTO_BUFFER struct buffer line = {0};
    *pc = 0;
    if (!process_read_file(process->directory, &line, "task/%d/syscall", (int)tid) || !line.size ||
        line.data[0] < '0' || line.data[0] > '9')
        return call;
    char *rest;
    call.number = strtol(line.data, &rest, 10);
    call.was_waiting = true;
    for (size_t i = 0; i < LENGTH_OF(call.arguments); i++)
        call.arguments[i] = strtoull(rest, &rest, 16);
    const char *last = strrchr(rest, ' ');
    *pc = last ? strtoull(last, NULL, 16) : 0;
    return call;
}

static bool is_our_file(const struct stat *its, const char *our_path)
{
    struct stat ours;
    return stat(our_path, &ours) == 0 && ours.st_dev == its->st_dev && ours.st_ino == its->st_ino;
}

bool process_shares_namespace(const struct process *process, const char *kind)
{
    char name[32], ours[64];
    struct stat its;
    snprintf(name, sizeof name, "ns/%s", kind);
    snprintf(ours, sizeof ours, "/proc/self/%s", name);
    return fstatat(process->view, name, &its, 0) != 0 || is_our_file(&its, ours);
}

int process_resolve(int directory, const char *path)
{
    /* So that a symbolic link to an absolute path stays under the process's root. */
    enum { RESOLVE_UNDER_ROOT = 0x10 };
    bool is_absolute = path[0] == '/';
    const struct {
        uint64_t flags, mode, resolve;
    } how = {O_PATH | O_CLOEXEC, 0, is_absolute ? RESOLVE_UNDER_ROOT : 0};
    AUTO_CLOSE int start = openat(directory, is_absolute ? "root" : "cwd", O_PATH | O_CLOEXEC);
    int fd = (int)syscall(SYS_openat2, start, path, &how, sizeof how);
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        return openat(start, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
    return fd;
}

bool process_shares_file(const struct process *process, const char *path)
{
    struct stat its;
    AUTO_CLOSE int fd = process_resolve(process->view, path);
    return fd >= 0 && fstat(fd, &its) == 0 && is_our_file(&its, path);
}
