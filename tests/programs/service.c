/* A service that does exactly what it is told, one command a line, and answers each with "ok".
 *
 *   ping N, pong N        call the function of that name N times
 *   grind S, crunch S     burn S seconds of CPU in the function of that name
 *   nap S                 sleep in nap()
 *   label KEY [VALUE]     set or clear a label of this thread
 *   flush, pause, resume  call the agent
 *   thread NAME COMMAND   run a command on a new thread, and wait for it
 *   fork COMMAND          run a command in a child, and wait for it
 *
 * It prints "ready" first, and exits at the end of its input. */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "gprof-agent.h"

/* Weak, so that the agent may be preloaded, linked or absent. */
#pragma weak gprof_agent_flush
#pragma weak gprof_agent_label
#pragma weak gprof_agent_pause
#pragma weak gprof_agent_resume

static bool obey(char *line);

DISTINCT static void ping(void)
{
}

DISTINCT static void pong(void)
{
}

DISTINCT static void grind(double seconds)
{
    burn(seconds);
}

DISTINCT static void crunch(double seconds)
{
    burn(seconds);
}

DISTINCT static void nap(double seconds)
{
    long long ns = (long long)(seconds * 1e9);
    nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

DISTINCT static void repeat(void (*function)(void), long long times)
{
    while (times-- > 0)
        function();
}

static void *thread_main(void *line)
{
    char *command = line;
    pthread_setname_np(pthread_self(), strsep(&command, " "));
    return command && obey(command) ? line : NULL;
}

static bool obey_on_thread(char *line)
{
    pthread_t thread;
    void *result = NULL;
    return pthread_create(&thread, NULL, thread_main, line) == 0 &&
           pthread_join(thread, &result) == 0 && result;
}

static bool obey_in_child(char *line)
{
    pid_t child = fork();
    if (child == 0)
        exit(obey(line) ? 0 : 1);
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool call_agent(const char *verb, char *rest)
{
    if (!gprof_agent_flush)
        return false;
    if (strcmp(verb, "flush") == 0)
        return gprof_agent_flush() == 0;
    if (strcmp(verb, "label") == 0) {
        const char *key = strsep(&rest, " ");
        return gprof_agent_label(key, rest) == 0;
    }
    if (strcmp(verb, "pause") == 0)
        gprof_agent_pause();
    else if (strcmp(verb, "resume") == 0)
        gprof_agent_resume();
    else
        return false;
    return true;
}

DISTINCT static bool obey(char *line)
{
    const char *verb = strsep(&line, " ");
    double number = line ? strtod(line, NULL) : 0;
    if (strcmp(verb, "ping") == 0)
        repeat(ping, (long long)number);
    else if (strcmp(verb, "pong") == 0)
        repeat(pong, (long long)number);
    else if (strcmp(verb, "grind") == 0)
        grind(number);
    else if (strcmp(verb, "crunch") == 0)
        crunch(number);
    else if (strcmp(verb, "nap") == 0)
        nap(number);
    else if (line && strcmp(verb, "thread") == 0)
        return obey_on_thread(line);
    else if (line && strcmp(verb, "fork") == 0)
        return obey_in_child(line);
    else
        return call_agent(verb, line);
    return true;
}

int main(void)
{
    char line[8192];
    setlinebuf(stdout);
    puts("ready");
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        puts(obey(line) ? "ok" : "failed");
    }
    return 0;
}
