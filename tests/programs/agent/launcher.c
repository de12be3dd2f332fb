/* Starts other programs in every way.
 *
 *   launcher exec WAY    burns 0.5 s, and execs `true` that way
 *   launcher fork WAY    the same in a forked child
 *   launcher PROGRAM     for each line of input, runs `PROGRAM brief` once in each way, then says
 * "ok" launcher brief       calls ping 10 times and pong once
 *
 * Where it can, it passes a copy of the environment as it was at the start, as shells do. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "require.h"

static char *copied[1024];

DISTINCT static void ping(void)
{
}

DISTINCT static void pong(void)
{
}

static void exec_behind_libc(const char *path, char **words)
{
#ifdef __x86_64__
    long number = SYS_execve;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(path), "S"(words), "d"(copied)
                     : "rcx", "r11", "memory");
#else
    register long number __asm__("x8") = SYS_execve, first __asm__("x0") = (long)path;
    register char **second __asm__("x1") = words, **third __asm__("x2") = copied;
    __asm__ volatile("svc 0" : "+r"(first) : "r"(number), "r"(second), "r"(third) : "memory");
#endif
}

static void exec_by(const char *way, char **words)
{
    if (!strcmp(way, "execve"))
        execve(words[0], words, copied);
    else if (!strcmp(way, "execveat"))
        execveat(AT_FDCWD, words[0], words, copied, 0);
    else if (!strcmp(way, "syscall-execve"))
        syscall(SYS_execve, words[0], words, copied);
    else if (!strcmp(way, "syscall-execveat"))
        syscall(SYS_execveat, AT_FDCWD, words[0], words, copied, 0);
    else
        exec_behind_libc(words[0], words);
    _exit(1);
}

static void wait_for(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void start_in_five_ways(char *program)
{
    char *words[] = {program, "brief", NULL}, command[4096];
    pid_t child;
    REQUIRE(posix_spawn(&child, program, NULL, NULL, words, copied) == 0);
    wait_for(child);
    snprintf(command, sizeof command, "%s brief", program);
    REQUIRE(system(command) == 0);
    if (!(child = vfork())) {
        execve(program, words, copied);
        _exit(1);
    }
    wait_for(child);
    for (int i = 0; i < 2; i++) {
        if (!(child = fork()))
            exec_by(i ? "execve" : "assembly", words);
        wait_for(child);
    }
}

int main(int argc, char **argv)
{
    for (size_t i = 0; environ[i] && i + 1 < sizeof copied / sizeof *copied; i++)
        copied[i] = strdup(environ[i]);
    if (argc == 3) {
        pid_t child = strcmp(argv[1], "fork") ? 0 : fork();
        if (!child) {
            burn(0.5);
            exec_by(argv[2], (char *[]){"/bin/true", NULL});
        }
        wait_for(child);
    } else if (!strcmp(argv[1], "brief")) {
        for (int i = 0; i < 10; i++)
            ping();
        pong();
    } else {
        setlinebuf(stdout);
        puts("ready");
        for (char line[64]; fgets(line, sizeof line, stdin); puts("ok"))
            start_in_five_ways(argv[1]);
    }
    return 0;
}
