/* Reads a process's files under /proc. */
#include "client/commands/doctor/patient.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/base/reader.h"

#define UNIT_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:_.@-\\"

enum { MAX_PROC_FILE_SIZE = 64 << 20 };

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
    struct error ignored;
    buffer_truncate(text, 0);
    return file_read(text, proc_path(pid, name).text, MAX_PROC_FILE_SIZE, &ignored);
}

static const char *status_field(const struct buffer *status, const char *label)
{
    const char *found = strstr(buffer_text(status), label);
    return found ? found + strlen(label) : "";
}

static bool read_status(struct patient *patient, pid_t pid)
{
    AUTO_BUFFER struct buffer status = {0};
    if (!read_proc(&status, pid, "status"))
        return false;
    const char *name = status_field(&status, "Name:\t");
    snprintf(patient->name, sizeof patient->name, "%.*s", (int)strcspn(name, "\n"), name);
    patient->pid = (pid_t)strtol(status_field(&status, "\nTgid:\t"), NULL, 10);
    patient->parent = (pid_t)strtol(status_field(&status, "\nPPid:\t"), NULL, 10);
    patient->state = *status_field(&status, "\nState:\t");
    patient->seccomp = strtol(status_field(&status, "\nSeccomp:\t"), NULL, 10) != 0;
    const char *uids = status_field(&status, "\nUid:\t");
    patient->uid = (uid_t)strtoul(uids + strcspn(uids, "\t"), NULL, 10);
    return true;
}

/* The innermost unit decides: a shell's scope lies inside user@1000.service, and is no service. */
static void read_unit(struct patient *patient)
{
    AUTO_BUFFER struct buffer groups = {0};
    read_proc(&groups, patient->pid, "cgroup");
    bool under_user = false;
    for (char *rest = groups.data; rest;) {
        const char *part = strsep(&rest, "/\n"), *suffix = strrchr(part, '.');
        bool service = suffix && !strcmp(suffix, ".service") && !part[strspn(part, UNIT_LETTERS)];
        if (service && !strncmp(part, "user@", strlen("user@"))) {
            under_user = true;
        } else if (service || (suffix && !strcmp(suffix, ".scope"))) {
            snprintf(patient->unit, sizeof patient->unit, "%s", service ? part : "");
            patient->user_unit = under_user;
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

bool patient_read(struct patient *patient, pid_t pid, struct error *error)
{
    if (!read_status(patient, pid) || (patient->pid != pid && !read_status(patient, patient->pid)))
        return error_set(error, ERROR_NOT_FOUND, "there is no process %d", (int)pid);
    pid = patient->pid;
    read_unit(patient);
    AUTO_BUFFER struct buffer maps = {0};
    patient->readable = read_proc(&maps, pid, "maps");
    if (!patient->readable)
        return true;
    if (readlink(proc_path(pid, "exe").text, patient->executable, sizeof patient->executable - 1) <
        0)
        patient->executable[0] = '\0';
    read_proc(&patient->environment, pid, "environ");
    patient->maps_agent = strstr(buffer_text(&maps), "/libgprof-agent");
    patient->has_sender = has_sender(pid);
    patient->secure = is_secure(pid);
    patient->contained = !shares(pid, "ns/pid", "/proc/self/ns/pid") || !shares(pid, "root", "/");
    return true;
}

void patient_free(struct patient *patient)
{
    buffer_free(&patient->environment);
}

const char *patient_variable(const struct patient *patient, const char *name)
{
    const struct buffer *all = &patient->environment;
    size_t length = strlen(name);
    for (size_t at = 0; at < all->size; at += strlen(all->data + at) + 1) {
        const char *entry = all->data + at;
        if (!strncmp(entry, name, length) && entry[length] == '=')
            return entry[length + 1] ? entry + length + 1 : NULL;
    }
    return NULL;
}

bool patient_stat(const struct patient *patient, const char *path, struct stat *status)
{
    /* So that a symbolic link to an absolute path stays under the process's root. */
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = path[0] == '/' ? RESOLVE_IN_ROOT : 0};
    AUTO_CLOSE int start =
        open(proc_path(patient->pid, path[0] == '/' ? "root" : "cwd").text, O_PATH | O_CLOEXEC);
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, start, path, &how, sizeof how);
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        return fstatat(start, path + strspn(path, "/"), status, 0) == 0;
    return fd >= 0 && fstat(fd, status) == 0;
}

bool patient_sees(const struct patient *patient, const char *its_path, const char *our_path)
{
    struct stat its;
    return patient_stat(patient, its_path, &its) && is_same_file(&its, our_path);
}
