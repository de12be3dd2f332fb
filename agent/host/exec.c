/* Hands everything over before an exec, and tells the next program where to take up the count of
 * CPU time. Runs on host threads, perhaps in a signal handler or a child of vfork. */
#include "agent/host/exec.h"

#include <alloca.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#include "agent/host/wrap.h"
#include "agent/lifecycle/agent.h"
#include "agent/settings/run.h"
#include "agent/sources/unfollowed.h"

#if !__GLIBC_PREREQ(2, 34)
int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
             int flags);
#endif

WRAP(execve);
WRAP(execvpe);
WRAP(fexecve);
DECLARE_WRAPPER(execv);
DECLARE_WRAPPER(execveat);
DECLARE_WRAPPER(execvp);
DECLARE_WRAPPER(execl);
DECLARE_WRAPPER(execle);
DECLARE_WRAPPER(execlp);

enum { MOST_STACKED_VARIABLES = 512 };

struct program {
    enum { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, BY_RAW_EXECVE, BY_RAW_EXECVEAT } found;
    const char *name;
    int fd;
    char *const *arguments;
    int flags;
};

static int call_kernel(const struct program *program, char *const environment[])
{
    errno = (int)-(program->found == BY_RAW_EXECVE
                       ? sys_call(SYS_execve, program->name, program->arguments, environment)
                       : sys_call(SYS_execveat, program->fd, program->name, program->arguments,
                                  environment, program->flags));
    return -1;
}

static int call_real(const struct program *program, char *const environment[])
{
    if (program->found == BY_RAW_EXECVE || program->found == BY_RAW_EXECVEAT)
        return call_kernel(program, environment);
    if (program->found == BY_DESCRIPTOR)
        return REAL(fexecve)(program->fd, program->arguments, environment);
    if (program->found == BY_SEARCH)
        return REAL(execvpe)(program->name, program->arguments, environment);
    return REAL(execve)(program->name, program->arguments, environment);
}

static int call_with_entry(const struct program *program, char *const environment[], long position,
                           char *entry)
{
    size_t count = 1;
    while (environment[count - 1])
        count++;
    size_t size = count * sizeof(char *);

    /* A child of vfork would leave a mapping behind in its parent. */
    bool mapped = count > MOST_STACKED_VARIABLES;
    char **copy = !mapped ? alloca(size) : agent_is_active() ? sys_map(size) : NULL;
    if (!copy)
        return call_real(program, environment);
    bytes_copy(copy, environment, size);
    copy[position] = entry;
    int result = call_real(program, copy);
    if (mapped)
        sys_unmap(copy, size);
    return result;
}

static int exec(struct program program, char *const environment[])
{
    char entry[RUN_VARIABLE_SIZE], ended[] = RUN_ENDED_ENTRY;
    if (!agent_has_ended_run() && (settings[SETTING_CHILDREN] || agent_is_active()))
        unfollowed_check(program.name,
                         program.found == BY_SEARCH ? PROGRAM_BY_SEARCH : PROGRAM_BY_PATH,
                         environment);
    agent_hand_over(WIRE_BATCH_EXEC);

    /* An environment that was cleared, or that names another run, is left as it is. */
    long position =
        sys_is_readable(environment, sizeof *environment) ? run_find_own(environment) : -1;
    if (position >= 0 && agent_has_ended_run())
        return call_with_entry(&program, environment, position, ended);
    if (position < 0 || !agent_is_active())
        return call_real(&program, environment);
    run_describe(entry, sys_pid(), sys_clock(CLOCK_PROCESS_CPUTIME_ID));
    return call_with_entry(&program, environment, position, entry);
}

static int exec_list(struct program program, const char *first, va_list list, bool has_environment)
{
    va_list counting;
    va_copy(counting, list);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(list, char *);
    program.arguments = arguments;
    return exec(program, has_environment ? va_arg(list, char **) : environ);
}

int WRAPPER(execve)(const char *path, char *const arguments[], char *const environment[])
{
    return exec((struct program){BY_PATH, path, -1, arguments, 0}, environment);
}

int WRAPPER(execvpe)(const char *name, char *const arguments[], char *const environment[])
{
    return exec((struct program){BY_SEARCH, name, -1, arguments, 0}, environment);
}

int WRAPPER(fexecve)(int fd, char *const arguments[], char *const environment[])
{
    return exec((struct program){BY_DESCRIPTOR, NULL, fd, arguments, 0}, environment);
}

/* Older versions of libc lack it, and newer ones only make the system call. */
int WRAPPER(execveat)(int fd, const char *path, char *const arguments[], char *const environment[],
                      int flags)
{
    return exec((struct program){BY_RAW_EXECVEAT, path, fd, arguments, flags}, environment);
}

int exec_by_number(long number, const long words[5])
{
    bool is_at = number == SYS_execveat;
    const long *rest = words + is_at;
    return exec((struct program){is_at ? BY_RAW_EXECVEAT : BY_RAW_EXECVE, (const char *)rest[0],
                                 (int)words[0], (char *const *)rest[1], (int)rest[3]},
                (char *const *)rest[2]);
}

int WRAPPER(execv)(const char *path, char *const arguments[])
{
    return exec((struct program){BY_PATH, path, -1, arguments, 0}, environ);
}

int WRAPPER(execvp)(const char *name, char *const arguments[])
{
    return exec((struct program){BY_SEARCH, name, -1, arguments, 0}, environ);
}

#define DEFINE_LIST_EXEC(function, how, has_environment)                                           \
    int WRAPPER(function)(const char *name, const char *first, ...)                                \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, first);                                                                     \
        int result =                                                                               \
            exec_list((struct program){how, name, -1, NULL, 0}, first, list, has_environment);     \
        va_end(list);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_EXEC(execl, BY_PATH, false)
DEFINE_LIST_EXEC(execle, BY_PATH, true)
DEFINE_LIST_EXEC(execlp, BY_SEARCH, false)
