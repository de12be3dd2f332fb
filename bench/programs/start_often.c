/* Usage: start_often COUNT [NAME=VALUE]... Starts /bin/true that often with those variables, and
 * prints the mean seconds until it has ended. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    char *const command[] = {"/bin/true", NULL};
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    for (int i = 2; i < argc; i++)
        putenv(argv[i]);
    double began = now();
    for (long i = 0; i < count; i++) {
        pid_t child;
        int status = 1;
        if (posix_spawn(&child, *command, NULL, NULL, command, environ) == 0)
            waitpid(child, &status, 0);
        if (status)
            return 1;
    }
    printf("%.9f\n", (now() - began) / (double)count);
    return 0;
}
