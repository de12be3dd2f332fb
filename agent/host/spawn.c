/* Looks at the programs that libc starts by an exec of its own, which no wrapper sees. Runs on host
 * threads, and only in the shared library. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/host/wrap.h"
#include "agent/lifecycle/agent.h"
#include "agent/sources/unfollowed.h"

WRAP(posix_spawn);
WRAP(posix_spawnp);
WRAP(system);
WRAP(popen);

#ifdef __x86_64__
/* An older version of these hands a file with no #! to the shell, and its callers must keep it.
 * agent/versions.map defines the name. */
__asm__(".symver posix_spawn, posix_spawn@GLIBC_2.15");
__asm__(".symver posix_spawnp, posix_spawnp@GLIBC_2.15");
#endif

static void check(const char *name, enum program_search search, char *const environment[])
{
    if (!agent_has_ended_run() && settings[SETTING_CHILDREN])
        unfollowed_check(name, search, environment);
}

int WRAPPER(posix_spawn)(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[],
                         char *const environment[])
{
    check(path, PROGRAM_BY_PATH, environment);
    return REAL(posix_spawn)(pid, path, actions, attributes, arguments, environment);
}

int WRAPPER(posix_spawnp)(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[],
                          char *const environment[])
{
    check(name, PROGRAM_BY_SEARCH, environment);
    return REAL(posix_spawnp)(pid, name, actions, attributes, arguments, environment);
}

int WRAPPER(system)(const char *command)
{
    if (command)
        check("/bin/sh", PROGRAM_BY_PATH, environ);
    return REAL(system)(command);
}

FILE *WRAPPER(popen)(const char *command, const char *mode)
{
    check("/bin/sh", PROGRAM_BY_PATH, environ);
    return REAL(popen)(command, mode);
}
