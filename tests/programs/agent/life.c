/* Takes each argument as a step in a process's life:
 *
 *   N                  call counted() N times
 *   burn               spend 0.2 s in work()
 *   fork               do the remaining steps in a child, and wait for it
 *   EXEC               do them after that function of the exec family
 *   bad-exec           try to exec a file that does not exist
 *   _exit, quick_exit  end so
 *   raw-exit           end the only thread with status 7, behind libc's back
 *   drop, drop-keeping become uid 61234, the second time with every capability kept
 *   chroot             enter the empty directory "jail"
 *   unshare[-pids]     enter a new user namespace, and start a pid namespace too
 *   forbid CALL        kill the process, on any thread, for that system call's number
 *   threads, children  start 2,000 or 300 brief ones
 *   wait               print "waiting", and read a line
 *   usage              print the CPU seconds of this process and its children */
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "burn.h"
#include "deadly_filter.h"
#include "require.h"

enum { OTHER_USER = 61234, MOST_ARGUMENTS = 32 };

static char *program;

DISTINCT static void counted(void)
{
}

DISTINCT static void work(double seconds)
{
    burn(seconds);
}

DISTINCT static void *brief(void *unused)
{
    burn(0.0003);
    return unused;
}

static void wait_for(pid_t child)
{
    int status = 1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void exec_with(const char *how, char **steps)
{
    char *arguments[MOST_ARGUMENTS] = {program};
    for (int i = 0; steps[i] && i < MOST_ARGUMENTS - 2; i++)
        arguments[i + 1] = steps[i];
    if (!strcmp(how, "execv"))
        execv(program, arguments);
    else if (!strcmp(how, "execvp"))
        execvp(program, arguments);
    else if (!strcmp(how, "execl"))
        execl(program, program, steps[0], NULL);
    else if (!strcmp(how, "execle"))
        execle(program, program, steps[0], NULL, environ);
    else if (!strcmp(how, "execlp"))
        execlp(program, program, steps[0], NULL);
    else if (!strcmp(how, "fexecve"))
        fexecve(open(program, O_RDONLY | O_CLOEXEC), arguments, environ);
    REQUIRE(false);
}

static void drop(bool keeping)
{
    REQUIRE(prctl(PR_SET_KEEPCAPS, keeping) == 0);
    REQUIRE(setgroups(1, &(gid_t){OTHER_USER + 1}) == 0);
    REQUIRE(seteuid(OTHER_USER) == 0 && seteuid(0) == 0);
    REQUIRE(setgid(OTHER_USER) == 0 && setuid(OTHER_USER) == 0);
}

static void forbid(unsigned number)
{
    const struct sock_fprog *filter = deadly_filter(number);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, filter) == 0);
}

static void brief_threads(void)
{
    for (int i = 0; i < 2000; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, brief, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

static void brief_children(void)
{
    for (int i = 0; i < 300; i++) {
        pid_t child = fork();
        if (child == 0) {
            work(0.003);
            if (i % 2)
                execl(program, program, NULL);
            _exit(0);
        }
        wait_for(child);
    }
}

static double seconds_of(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void raw_exit(long status)
{
    syscall(SYS_exit, status);
}

static void take_step(char **steps)
{
    const char *step = *steps;
    if (!strcmp(step, "burn"))
        work(0.2);
    else if (!strcmp(step, "bad-exec"))
        REQUIRE(execl("/no/such/file", "none", NULL) == -1 && errno == ENOENT);
    else if (strstr(step, "exec"))
        exec_with(step, steps + 1);
    else if (!strcmp(step, "_exit"))
        _exit(0);
    else if (!strcmp(step, "quick_exit"))
        quick_exit(0);
    else if (!strcmp(step, "raw-exit"))
        raw_exit(7);
    else if (!strncmp(step, "drop", 4))
        drop(step[4]);
    else if (!strcmp(step, "chroot"))
        REQUIRE(chroot("jail") == 0 && chdir("/") == 0);
    else if (!strcmp(step, "unshare"))
        REQUIRE(unshare(CLONE_NEWUSER) == 0);
    else if (!strcmp(step, "unshare-pids"))
        REQUIRE(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
    else if (!strncmp(step, "forbid ", 7))
        forbid((unsigned)strtoul(step + 7, NULL, 10));
    else if (!strcmp(step, "threads"))
        brief_threads();
    else if (!strcmp(step, "children"))
        brief_children();
    else if (!strcmp(step, "wait"))
        REQUIRE(puts("waiting") >= 0 && getchar() == '\n');
    else if (!strcmp(step, "usage"))
        printf("%f\n", seconds_of(RUSAGE_SELF) + seconds_of(RUSAGE_CHILDREN));
    else
        for (long i = strtol(step, NULL, 10); i > 0; i--)
            counted();
}

int main(int argc, char **argv)
{
    program = argv[0];
    setlinebuf(stdout);
    for (int i = 1; i < argc; i++) {
        pid_t child = strcmp(argv[i], "fork") == 0 ? fork() : 0;
        if (child) {
            wait_for(child);
            break;
        }
        take_step(argv + i);
    }
    return 0;
}
