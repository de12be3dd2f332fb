/* A service that times its own requests, one command a line, and answers each with one line.
 *
 *   serve N            N calls of handle, of which each tenth waits and each tenth computes;
 *                      answers with their durations in seconds
 *   tidy               computes for a while outside handle
 *   quick N [ROUTE]    N calls of quick, with that label
 *   ids N CALLS        that many calls with each of N labels
 *   workers N CALLS    N threads named "worker" each call quick
 *   child N            a forked child calls quick
 *   without_counter N  N calls of quick, while reading the CPU's counter is fatal
 *   fork               a child takes over the commands; answers with its pid
 *   spin, rest         threads that call quick without a pause, and their end with their calls
 *   hang, wake         a thread blocks inside stuck, and goes on
 *   load PATH, use N, unload   a library with the function plugin_work */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "gprof-agent.h"

#pragma weak gprof_agent_label

#define AFTERWARDS() __asm__ volatile("")

enum { SPINNERS = 4 };

static sem_t woken;
static pthread_t hung, spinners[SPINNERS];
static atomic_bool resting;
static atomic_long spun;
static void *plugin;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void always_inlined(void)
{
    burn(0.0005);
}

DISTINCT static void usual_work(void)
{
    always_inlined();
}

DISTINCT static void rare_work(void)
{
    burn(0.03);
}

DISTINCT static void slow_disk(void)
{
    usleep(80000);
    AFTERWARDS();
}

DISTINCT static void handle(long number)
{
    if (number % 10 == 3)
        slow_disk();
    else if (number % 10 == 7)
        rare_work();
    else
        usual_work();
    AFTERWARDS();
}

DISTINCT static void tidy(void)
{
    burn(0.1);
}

DISTINCT static long quick(long number)
{
    return number * 3 + 1;
}

DISTINCT static void stuck(void)
{
    while (sem_wait(&woken))
        continue;
}

/* The jump makes this function's caller dlopen's. */
DISTINCT static void *load_plugin(const char *path)
{
    return dlopen(path, RTLD_NOW);
}

static void *call_quick(void *count)
{
    for (long i = 0; i < (long)count; i++)
        if (quick(i) != i * 3 + 1)
            abort();
    return NULL;
}

static void *work(void *count)
{
    pthread_setname_np(pthread_self(), "worker");
    return call_quick(count);
}

static void *hang(void *unused)
{
    stuck();
    AFTERWARDS();
    return unused;
}

static void *spin(void *unused)
{
    for (; !resting; spun += 1000)
        call_quick((void *)1000);
    return unused;
}

static void serve(long count)
{
    for (long i = 0; i < count; i++) {
        double start = now();
        handle(i);
        printf("%.9f ", now() - start);
    }
}

static void call_with_label(const char *key, const char *value, long count)
{
    gprof_agent_label(key, value);
    call_quick((void *)count);
    gprof_agent_label(key, NULL);
}

static void run_workers(long count, long calls)
{
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, (void *)calls);
        pthread_join(thread, NULL);
    }
}

static void call_without_counter(long count)
{
    if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV))
        abort();
    call_quick((void *)count);
    prctl(PR_SET_TSC, PR_TSC_ENABLE);
}

static void hand_over_to_child(void)
{
    if (fork())
        exit(wait(NULL) < 0);
    printf("%d", (int)getpid());
}

static void obey_of_threads(const char *command)
{
    resting = !strcmp(command, "rest");
    for (int i = 0; i < SPINNERS && !strcmp(command, "spin"); i++)
        pthread_create(&spinners[i], NULL, spin, NULL);
    while (!strcmp(command, "spin") && !spun)
        sched_yield();
    for (int i = 0; i < SPINNERS && resting; i++)
        pthread_join(spinners[i], NULL);
    if (resting)
        printf("%ld", atomic_exchange(&spun, 0));
    if (!strcmp(command, "hang"))
        pthread_create(&hung, NULL, hang, NULL);
    if (!strcmp(command, "wake") && !sem_post(&woken))
        pthread_join(hung, NULL);
}

static void obey(const char *command, const char *first, const char *second)
{
    long count = atol(first);
    char id[32];
    if (!strcmp(command, "serve"))
        serve(count);
    else if (!strcmp(command, "tidy"))
        tidy();
    else if (!strcmp(command, "quick"))
        call_with_label("route", *second ? second : NULL, count);
    else if (!strcmp(command, "workers"))
        run_workers(count, atol(second));
    else if (!strcmp(command, "child") && (fork() ? wait(NULL) < 0 : !call_quick((void *)count)))
        exit(0);
    else if (!strcmp(command, "without_counter"))
        call_without_counter(count);
    else if (!strcmp(command, "fork"))
        hand_over_to_child();
    else if (!strcmp(command, "load") && !(plugin = load_plugin(first)))
        abort();
    else if (!strcmp(command, "unload"))
        dlclose(plugin);
    for (long i = 0; i < count && !strcmp(command, "use"); i++)
        ((long (*)(long))dlsym(plugin, "plugin_work"))(i);
    for (long i = 0; i < count && !strcmp(command, "ids"); i++)
        call_with_label("id", sprintf(id, "%ld", i) ? id : NULL, atol(second));
    obey_of_threads(command);
}

int main(void)
{
    sem_init(&woken, 0, 0);
    setlinebuf(stdout);
    puts("ready");
    for (char line[512]; fgets(line, sizeof line, stdin); putchar('\n')) {
        char command[16] = "", first[256] = "", second[64] = "";
        sscanf(line, "%15s %255s %63s", command, first, second);
        obey(command, first, second);
    }
    return 0;
}
