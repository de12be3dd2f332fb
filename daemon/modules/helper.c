/* The daemon's side of the helper: starts it, bounds it, and checks what it says. */
#include "daemon/modules/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/quantity.h"

enum {
    BASE_SECONDS = 20,
    BYTES_PER_EXTRA_SECOND = 10 << 20,
    MAX_SECONDS = 120,
    READ_SIZE = 64 << 10,
    DESCRIPTOR_COUNT = HELPER_FIRST_FILE + MODULE_ROLE_COUNT,
};

/* What the helper's descriptors are to be. These are copies with higher numbers than any of those,
 * so that putting one in place cannot overwrite another. */
struct descriptors {
    int fds[DESCRIPTOR_COUNT];
};

static void descriptors_close(struct descriptors *descriptors)
{
    for (int i = 0; i < DESCRIPTOR_COUNT; i++)
        cleanup_close(&descriptors->fds[i]);
}

static int arrange(posix_spawn_file_actions_t *actions, struct descriptors *copies, int target,
                   int fd)
{
    copies->fds[target] = fcntl(fd, F_DUPFD_CLOEXEC, DESCRIPTOR_COUNT);
    return copies->fds[target] < 0
               ? errno
               : posix_spawn_file_actions_adddup2(actions, copies->fds[target], target);
}

/* The helper sees none of the daemon's environment but what it may need in order to start. */
static char *library_path_entry(void)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (!strncmp(*entry, "LD_LIBRARY_PATH=", strlen("LD_LIBRARY_PATH=")))
            return *entry;
    return NULL;
}

/* Returns 0 or an errno. */
static int spawn(pid_t *pid, const char *job, const struct module_files *files, int seconds,
                 int input, int output)
{
    CLEANUP(descriptors_close) struct descriptors copies;
    memset(&copies, -1, sizeof copies);
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    failure = arrange(&actions, &copies, STDIN_FILENO, input);
    if (!failure)
        failure = arrange(&actions, &copies, STDOUT_FILENO, output);
    char roles[MODULE_ROLE_COUNT + 1] = {0}, limit[16];
    for (int role = 0; role < MODULE_ROLE_COUNT && !failure; role++) {
        roles[role] = files->fds[role] >= 0 ? '1' : '0';
        if (files->fds[role] >= 0)
            failure = arrange(&actions, &copies, HELPER_FIRST_FILE + role, files->fds[role]);
    }
    snprintf(limit, sizeof limit, "%d", seconds);
    char *arguments[] = {(char *)"gprofd", (char *)HELPER_OPTION, (char *)job, roles, limit, NULL};
    char *environment[] = {library_path_entry(), NULL};
    if (!failure)
        failure = posix_spawn(pid, "/proc/self/exe", &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool read_answer(int fd, int seconds, struct buffer *answer, struct error *error)
{
    int64_t deadline = monotonic_ns() + seconds * SECOND;
    for (;;) {
        int64_t left = deadline - monotonic_ns();
        if (left <= 0)
            return error_set(error, ERROR_LIMIT, "parsing it took more than %d s", seconds);
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, left / MILLISECOND + 1) <= 0)
            continue;
        char *space = buffer_extend(answer, READ_SIZE);
        if (!space)
            return error_no_memory(error);
        ssize_t size = read(fd, space, READ_SIZE);
        buffer_truncate(answer, answer->size - READ_SIZE + (size > 0 ? (size_t)size : 0));
        if (size == 0 || (size < 0 && errno != EINTR))
            return true;
        if (answer->size > HELPER_MAX_ANSWER)
            return error_set(error, ERROR_LIMIT, "its table is larger than %s",
                             size_format(HELPER_MAX_ANSWER).text);
    }
}

/* The helper's output ends only when it does. If it closed that early, it has no more to do. */
static int finish(pid_t pid)
{
    int status = 0;
    if (waitpid(pid, &status, WNOHANG) != 0)
        return status;
    kill(pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static bool take_end(struct buffer *answer, int status, struct error *error)
{
    int end = answer->size ? answer->data[answer->size - 1] : 0;
    buffer_truncate(answer, answer->size - 1);
    if (end == HELPER_END_TABLE)
        return true;
    if (end == HELPER_END_MESSAGE)
        return error_set(error, ERROR_BAD_FILE, "%.200s", buffer_text(answer));
    if (WIFSIGNALED(status))
        return error_set(error, ERROR_BAD_FILE, "the process that parsed it died (%s)",
                         strsignal(WTERMSIG(status)));
    return error_set(error, ERROR_BAD_FILE, "the process that parsed it exited with status %d",
                     WEXITSTATUS(status));
}

bool helper_call(const char *job, const struct module_files *files, const struct buffer *request,
                 int seconds, struct buffer *answer, struct error *error)
{
    if (request->failed)
        return error_no_memory(error);
    AUTO_CLOSE int input = memfd_create("request", MFD_CLOEXEC);
    int ends[2] = {-1, -1};
    bool ready = input >= 0 && file_write_all(input, buffer_text(request), request->size) &&
                 pipe2(ends, O_CLOEXEC) == 0;
    AUTO_CLOSE int output = ends[0];
    pid_t pid = 0;
    int failure = ready ? spawn(&pid, job, files, seconds, input, ends[1]) : errno;
    cleanup_close(&ends[1]);
    if (!ready || failure)
        return error_set(error, ERROR_FAILED, "no process could be started to parse it (%s)",
                         strerror(failure));
    bool whole = read_answer(output, seconds, answer, error);
    int status = finish(pid);
    return whole && take_end(answer, status, error);
}

static int seconds_for(const struct module_files *files)
{
    off_t seconds = BASE_SECONDS;
    struct stat status;
    for (int role = 0; role < MODULE_ROLE_COUNT; role++)
        if (files->fds[role] >= 0 && fstat(files->fds[role], &status) == 0)
            seconds += status.st_size / BYTES_PER_EXTRA_SECOND;
    return seconds < MAX_SECONDS ? (int)seconds : MAX_SECONDS;
}

bool helper_read_symbols(struct symbol_table *table, const struct module_files *files,
                         struct error *error)
{
    AUTO_BUFFER struct buffer answer = {0};
    return helper_call(HELPER_JOB_SYMBOLS, files, &(struct buffer){0}, seconds_for(files), &answer,
                       error) &&
           symbol_table_decode(table, &answer, error);
}

bool helper_read_lines(struct line_table *table, const struct module_files *files,
                       const struct line_request *request, struct error *error)
{
    AUTO_BUFFER struct buffer question = {0};
    AUTO_BUFFER struct buffer answer = {0};
    line_request_encode(request, &question);
    return helper_call(HELPER_JOB_LINES, files, &question, seconds_for(files), &answer, error) &&
           line_table_decode(table, &answer, request, error);
}
