/* Reads a process's files under /proc. */
#include "client/commands/doctor/process_facts.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#include "client/trace/process.h"
#include "lib/base/array.h"
#include "lib/base/cleanup.h"
#include "lib/base/reader.h"
#include "lib/symbols/program.h"

#define UNIT_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:_.@-\\"

struct proc_path {
    char text[PATH_MAX];
};

static struct proc_path proc_path(pid_t pid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", (int)pid, name);
    return path;
}

static bool read_proc(struct buffer *text, pid_t pid, const char *name)
{
    return process_read_file(AT_FDCWD, text, "/proc/%d/%s", (int)pid, name);
}

static bool read_status(struct process_facts *process, pid_t pid)
{
    AUTO_BUFFER struct buffer status = {0};
    if (!read_proc(&status, pid, "status"))
        return false;
    const char *name = process_field(&status, "Name:\t");
    snprintf(process->name, sizeof process->name, "%.*s", (int)strcspn(name, "\n"), name);
    process->pid = (pid_t)strtol(process_field(&status, "\nTgid:\t"), NULL, 10);
    process->parent = (pid_t)strtol(process_field(&status, "\nPPid:\t"), NULL, 10);
    process->state = *process_field(&status, "\nState:\t");
    process->seccomp = strtol(process_field(&status, "\nSeccomp:\t"), NULL, 10) != 0;
    const char *uids = process_field(&status, "\nUid:\t");
    process->uid = (uid_t)strtoul(uids + strcspn(uids, "\t"), NULL, 10);
    return true;
}

/* The innermost unit decides: a shell's scope lies inside user@1000.service, and is no service. */
static void read_unit(struct process_facts *process)
{
    AUTO_BUFFER struct buffer groups = {0};
    read_proc(&groups, process->pid, "cgroup");
    bool under_user = false;
    for (char *rest = groups.data; rest;) {
        const char *part = strsep(&rest, "/\n"), *suffix = strrchr(part, '.');
        bool service = suffix && !strcmp(suffix, ".service") && !part[strspn(part, UNIT_LETTERS)];
        if (service && !strncmp(part, "user@", strlen("user@"))) {
            under_user = true;
        } else if (service || (suffix && !strcmp(suffix, ".scope"))) {
            snprintf(process->unit, sizeof process->unit, "%s", service ? part : "");
            process->user_unit = under_user;
        }
    }
}

static bool has_sender(pid_t pid)
{
    DIR *tasks = opendir(proc_path(pid, "task").text);
    AUTO_BUFFER struct buffer name = {0};
    bool found = false;
    for (const struct dirent *task; tasks && !found && (task = readdir(tasks));)
        found = read_proc(&name, (pid_t)strtol(task->d_name, NULL, 10), "comm") &&
                !strcmp(buffer_text(&name), "gprof-agent\n");
    if (tasks)
        closedir(tasks);
    return found;
}

static bool is_secure(pid_t pid)
{
    AUTO_BUFFER struct buffer vector = {0};
    read_proc(&vector, pid, "auxv");
    struct reader reader = reader_of(vector.data, vector.size);
    Elf64_auxv_t entry;
    do
        reader_copy(&reader, &entry, sizeof entry);
    while (entry.a_type != AT_NULL && entry.a_type != AT_SECURE);
    return entry.a_type == AT_SECURE && entry.a_un.a_val;
}

static bool is_same_file(const struct stat *its, const char *our_path)
{
    struct stat ours;
    return stat(our_path, &ours) == 0 && ours.st_dev == its->st_dev && ours.st_ino == its->st_ino;
}

static bool shares(pid_t pid, const char *name, const char *our_path)
{
    struct stat its;
    return stat(proc_path(pid, name).text, &its) != 0 || is_same_file(&its, our_path);
}

static bool try_command(struct process_facts *process, const char *folder, size_t length,
                        const char *name)
{
    return snprintf(process->command, PATH_MAX, "%.*s%s", (int)length, folder, name) < PATH_MAX &&
           process->command[0] == '/' &&
           process_sees(process, process->command, proc_path(process->pid, "exe").text);
}

/* Some programs act by the name that they were started under, as redis-check-rdb does for its link
 * redis-server. The arguments may have been written over, and the kernel's name is cut short. */
static void find_command(struct process_facts *process)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_ARRAY ARRAY(char *) words = {0};
    read_proc(&line, process->pid, "cmdline");
    for (size_t at = 0; at < line.size && ARRAY_PUSH(&words, line.data + at);)
        at += strlen(line.data + at) + 1;
    const char *first =
        words.count && ARRAY_PUSH(&words, NULL) ? program_in_command(words.items) : "";
    if (*first && first != words.items[0]) {
        snprintf(process->command, PATH_MAX, "%s", first);
        return;
    }
    const char *real = process->executable;
    size_t folder = (size_t)(basename(real) - real);
    if (!try_command(process, first, strlen(first), "") &&
        !try_command(process, first, strcspn(first, " "), "") &&
        !try_command(process, real, folder, basename(first)) &&
        !try_command(process, real, folder, process->name))
        snprintf(process->command, PATH_MAX, "%s", real);
}

bool process_facts_read(struct process_facts *process, pid_t pid, struct error *error)
{
    if (!read_status(process, pid) || (process->pid != pid && !read_status(process, process->pid)))
        return error_set(error, ERROR_NOT_FOUND, "there is no process %d", (int)pid);
    pid = process->pid;
    read_unit(process);
    struct buffer *maps = &process->mappings;
    process->readable = read_proc(maps, pid, "maps");
    if (!process->readable)
        return true;
    if (readlink(proc_path(pid, "exe").text, process->executable, sizeof process->executable - 1) <
        0)
        process->executable[0] = '\0';
    find_command(process);
    read_proc(&process->environment, pid, "environ");
    process->maps_agent = strstr(buffer_text(maps), "/libgprof-agent");
    for (char *rest = maps->data; rest;)
        strsep(&rest, "\n");
    process->has_sender = has_sender(pid);
    process->secure = is_secure(pid);
    process->contained = !shares(pid, "ns/pid", "/proc/self/ns/pid") || !shares(pid, "root", "/");
    return true;
}

void process_facts_free(struct process_facts *process)
{
    buffer_free(&process->environment);
    buffer_free(&process->mappings);
}

const char *process_variable(const struct process_facts *process, const char *name)
{
    const struct buffer *all = &process->environment;
    size_t length = strlen(name);
    for (size_t at = 0; at < all->size; at += strlen(all->data + at) + 1) {
        const char *entry = all->data + at;
        if (!strncmp(entry, name, length) && entry[length] == '=')
            return entry[length + 1] ? entry + length + 1 : NULL;
    }
    return NULL;
}

bool process_stat(const struct process_facts *process, const char *path, struct stat *status)
{
    AUTO_CLOSE int directory = open(proc_path(process->pid, ".").text, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int fd = process_resolve(directory, path);
    return fd >= 0 && fstat(fd, status) == 0;
}

bool process_sees(const struct process_facts *process, const char *its_path, const char *our_path)
{
    struct stat its;
    return process_stat(process, its_path, &its) && is_same_file(&its, our_path);
}
