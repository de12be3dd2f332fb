/* Processes and threads that differ only in how they spend their time. The first argument chooses:
 *
 *   titles SECRET  one child flips between two titles many times a batch, one sets a title and only
 *                  sleeps, and one hides a part of its arguments and sets none
 *   pool           six threads do nothing, while the main one works and waits by turns
 *   rivals         two threads work on one CPU; the main one prints its time queued
 *   sleeper        the same, but the main one sleeps often, and waits for its turn when it wakes
 *   drop           a child of vfork starts /bin/true with no environment */
#include <libgen.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../burn.h"

DISTINCT static void query(double seconds)
{
    burn(seconds);
}

DISTINCT static void commit(double seconds)
{
    burn(seconds);
}

DISTINCT static void nap(useconds_t microseconds)
{
    usleep(microseconds);
}

static void set_title(char **argv, const char *title)
{
    strncpy(argv[0], title, strlen(argv[0]) + 1);
}

static void titles(char **argv)
{
    if (!fork()) {
        for (int i = 0; i < 20; i++) {
            memcpy(argv[0], "db: [1] SELECT ", sizeof "db: [1] SELECT ");
            query(0.02);
            memcpy(argv[0], "db: [1] COMMIT", sizeof "db: [1] COMMIT");
            commit(0.01);
        }
        exit(0);
    }
    if (!fork()) {
        set_title(argv, "db: sleeper");
        nap(50000);
        exit(0);
    }
    argv[2][0] = 'x';
    (void)dirname(argv[0]);
    commit(0.1);
    while (wait(NULL) > 0)
        continue;
}

DISTINCT static void *idle(void *unused)
{
    pause();
    return unused;
}

static void pool(void)
{
    for (int i = 0; i < 6; i++)
        pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    for (int i = 0; i < 10; i++) {
        query(0.01);
        nap(90000);
    }
}

static long long queued_ns(void)
{
    char line[100] = "", *after_running;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (!file || !fgets(line, sizeof line, file))
        exit(1);
    fclose(file);
    strtoll(line, &after_running, 10);
    return strtoll(after_running, NULL, 10);
}

static void *rival(void *unused)
{
    pthread_setname_np(pthread_self(), "rival");
    commit(100);
    return unused;
}

static void contend(int sleeps)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_create(&(pthread_t){0}, NULL, rival, NULL);
    if (sleeps)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}); /* it never preempts */
    else
        query(0.6);
    /* How long each wake-up waits is the scheduler's choice. */
    for (int i = 0; sleeps && i < 20000 && (i < 200 || queued_ns() < 500000000); i++)
        nap(1000);
    printf("%lld\n", queued_ns());
    nap(600000);
}

int main(int argc, char **argv)
{
    if (argc == 3 && !strcmp(argv[1], "titles"))
        titles(argv);
    else if (argc == 2 && !strcmp(argv[1], "pool"))
        pool();
    else if (argc == 2 && (!strcmp(argv[1], "rivals") || !strcmp(argv[1], "sleeper")))
        contend(argv[1][0] == 's');
    else if (argc != 2 || strcmp(argv[1], "drop") != 0)
        return 2;
    else if (vfork() == 0) /* NOLINT(*vfork*) */
        _exit(execle("/bin/true", "true", NULL, (char *[]){NULL}));
    return 0;
}
