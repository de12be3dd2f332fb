/* Usage: sets_a_breakpoint PID ADDRESS
 *
 * Keeps a breakpoint there as a debugger would, with the process running, until a line of input. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../require.h"

static void pass_signals_until_input(pid_t pid)
{
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1) == 0) {
        int status;
        if (waitpid(pid, &status, WNOHANG) == pid)
            REQUIRE(ptrace(PTRACE_CONT, pid, NULL, (long)WSTOPSIG(status)) == 0);
    }
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    off_t address = strtol(argv[2], NULL, 10);
    char path[64], found;
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    int memory = open(path, O_RDWR);
    REQUIRE(ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0);
    REQUIRE(pread(memory, &found, 1, address) == 1 && pwrite(memory, "\xcc", 1, address) == 1);
    REQUIRE(puts("set") >= 0 && fflush(stdout) == 0);
    pass_signals_until_input(pid);
    REQUIRE(pwrite(memory, &found, 1, address) == 1);
    return puts("removed") < 0;
}
