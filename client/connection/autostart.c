/* Starts a detached gprofd, and waits until it listens.
 *
 * A short-lived child does the starting, so that it can see the daemon fail and yet leave no child
 * to the program that `run` is about to become. Racing clients take turns by locking the log. */
#include "client/connection/autostart.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "client/base/installed.h"
#include "lib/base/array.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "wire.h"

#define IDLE_TIME "1h"

enum {
    POLL_MS = 2,
    MAX_POLLS = 10000,
    /* A daemon that is on its way out holds its locks for a moment after it stops listening. */
    FIRST_RETRY_MS = 25,
    LAST_RETRY_MS = 800,
    MAX_LOG_SIZE = 1 << 20,
    MAX_QUOTED_LOG = 1024,
    EXEC_FAILED = 127,
};

struct start {
    const struct socket_dir *dir;
    char *daemon;
    char log_path[PATH_MAX + sizeof LOG_FILE_NAME];
};

void forget_agent_settings(void)
{
    static const char *const names[] = {WIRE_RUN_VARIABLE, "GPROFD_NAME",   "GPROFD_RATE",
                                        "GPROFD_WALL",     "GPROFD_KERNEL", "GPROFD_COUNT",
                                        "GPROFD_PAUSED",   "GPROFD_LABELS", "GPROFD_CHILDREN",
                                        "GPROFD_GMON",     "GPROFD_HEAP",   "GPROFD_HEAP_INTERVAL"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        unsetenv(names[i]);
}

bool daemon_is_listening(const struct socket_dir *dir)
{
    struct sockaddr_un address = socket_dir_address(dir, CONTROL_SOCKET_NAME);
    AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return connect(probe, (struct sockaddr *)&address, sizeof address) == 0 || errno == EAGAIN;
}

static void clean_environment(void)
{
    static const char *const names[] = {"LD_PRELOAD",    "LISTEN_FDS",    "LISTEN_PID",
                                        "NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        unsetenv(names[i]);
    forget_agent_settings();

    const char *state = getenv("GPROFD_STATE_DIR");
    char folder[PATH_MAX], absolute[2 * PATH_MAX];
    if (state && *state && *state != '/' && getcwd(folder, sizeof folder)) {
        snprintf(absolute, sizeof absolute, "%s/%s", folder, state);
        setenv("GPROFD_STATE_DIR", absolute, 1);
    }
}

static void reset_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool replace_descriptors(const char *log_path)
{
    file_close_from(0);
    return open("/dev/null", O_RDWR) == STDIN_FILENO && dup(STDIN_FILENO) == STDOUT_FILENO &&
           open(log_path, O_WRONLY | O_APPEND | O_NOFOLLOW) == STDERR_FILENO;
}

static pid_t spawn_daemon(const struct start *start)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    setsid();
    clean_environment();
    if (replace_descriptors(start->log_path) && chdir("/") == 0)
        execl(start->daemon, start->daemon, "--socket-dir", start->dir->path, "--exit-when-idle",
              IDLE_TIME, (char *)NULL);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", start->daemon, strerror(errno));
    _exit(EXEC_FAILED);
}

/* True if the daemon failed in a way that may pass. */
static bool try_start(const struct start *start)
{
    pid_t pid = spawn_daemon(start);
    for (int polls = 0; pid > 0 && polls < MAX_POLLS && !daemon_is_listening(start->dir); polls++) {
        int status;
        if (waitpid(pid, &status, WNOHANG) == pid)
            return WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE;
        poll(NULL, 0, POLL_MS);
    }
    return false;
}

static void start_from_child(const struct start *start)
{
    pid_t child = fork();
    if (child == 0) {
        reset_signals();
        for (int pause = FIRST_RETRY_MS; try_start(start) && pause <= LAST_RETRY_MS; pause *= 2)
            poll(NULL, 0, pause);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

static void wait_for_turn(const struct socket_dir *dir, int log)
{
    for (int polls = 0; polls < MAX_POLLS && !daemon_is_listening(dir); polls++) {
        if (flock(log, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        poll(NULL, 0, POLL_MS);
    }
}

static bool explain_failure(const struct start *start, int log, off_t from, struct error *error)
{
    char text[MAX_QUOTED_LOG];
    off_t end = lseek(log, 0, SEEK_END);
    if (end - from >= MAX_QUOTED_LOG)
        from = end - MAX_QUOTED_LOG + 1;
    ssize_t size = pread(log, text, sizeof text - 1, from);
    while (size > 0 && text[size - 1] == '\n')
        size--;
    text[size > 0 ? size : 0] = '\0';
    const char *last_line = strrchr(text, '\n');
    return error_set(error, ERROR_FAILED, "cannot start a daemon (its log is %s): %s",
                     start->log_path,
                     last_line ? last_line + 1
                     : *text   ? text
                               : "it does not listen");
}

bool autostart_daemon(const struct socket_dir *dir, struct error *error)
{
    AUTO_FREE char *daemon = installed_daemon(error);
    if (!daemon || !socket_dir_prepare(dir, error))
        return false;
    struct start start = {.dir = dir, .daemon = daemon};
    snprintf(start.log_path, sizeof start.log_path, "%s/%s", dir->path, LOG_FILE_NAME);
    AUTO_CLOSE int log = open(start.log_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (log < 0)
        return error_set(error, ERROR_FAILED, "cannot start a daemon: cannot write %s: %s",
                         start.log_path, strerror(errno));

    wait_for_turn(dir, log);
    if (daemon_is_listening(dir))
        return true;
    off_t log_size = lseek(log, 0, SEEK_END);
    if (log_size > MAX_LOG_SIZE && ftruncate(log, 0) == 0)
        log_size = 0;
    start_from_child(&start);
    return daemon_is_listening(dir) || explain_failure(&start, log, log_size, error);
}
