/* Stands in for the program while waiting for it: its signals go in, and its status comes out. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "client/commands/run/launch.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"

enum { SIGNAL_STATUS_BASE = 128 };

/* All but those of job control, which must stop us along with the program. */
static sigset_t watched_signals(void)
{
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGTSTP);
    sigdelset(&set, SIGTTIN);
    sigdelset(&set, SIGTTOU);
    return set;
}

/* The terminal signals the whole group, so the program has those already. A hangup is the
 * exception: it goes to the session's leader alone. */
static bool is_for_program(const siginfo_t *info, pid_t program)
{
    if (info->si_code == SI_KERNEL)
        return info->si_signo == SIGALRM || (info->si_signo == SIGHUP && getsid(0) == getpid());
    return info->si_signo != SIGCHLD && info->si_pid != program;
}

static int wait_passing_signals(pid_t program, const sigset_t *watched)
{
    int status = 0;
    while (waitpid(program, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(watched, &info) > 0 && is_for_program(&info, program))
            kill(program, info.si_signo);
    }
    return status;
}

/* What was meant for the program must not end us before the report. */
static void discard_pending(const sigset_t *watched)
{
    while (sigtimedwait(watched, NULL, &(struct timespec){0}) > 0) {
    }
}

int launch_and_wait(const struct launch *launch, int *status)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    AUTO_CLOSE int from_child = ends[0], to_parent = ends[1];
    sigset_t watched = watched_signals(), inherited;
    sigprocmask(SIG_BLOCK, &watched, &inherited);
    sighandler_t inherited_action = signal(SIGCHLD, SIG_DFL);

    pid_t program = fork();
    int failure = program < 0 ? errno : 0;
    if (program == 0) {
        signal(SIGCHLD, inherited_action);
        sigprocmask(SIG_SETMASK, &inherited, NULL);
        failure = launch_exec(launch);
        file_write_all(to_parent, &failure, sizeof failure);
        _exit(EXIT_CANNOT_RUN);
    }
    close(take_fd(&to_parent));
    if (program > 0) {
        if (read(from_child, &failure, sizeof failure) != sizeof failure)
            failure = 0;
        *status = wait_passing_signals(program, &watched);
        discard_pending(&watched);
    }
    sigprocmask(SIG_SETMASK, &inherited, NULL);
    return failure;
}

int launch_pass_on_status(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* or ours would replace the program's core */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return SIGNAL_STATUS_BASE + number;
}
