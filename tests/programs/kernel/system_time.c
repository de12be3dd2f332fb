/* Spends known CPU time in the kernel. Each argument is a scene, and they run in order. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "require.h"

enum { NOBODY = 65534, THREADS = 4 };

static const double scene_seconds = 0.4;
static int random_fd;

/* A signal would cut this read short. */
DISTINCT static void read_random(double seconds)
{
    static char bytes[128 << 10];
    FOR_CPU_SECONDS (seconds)
        REQUIRE(read(random_fd, bytes, sizeof bytes) == sizeof bytes);
}

DISTINCT static void reads(void)
{
    read_random(scene_seconds);
}

DISTINCT static void computes(void)
{
    burn(scene_seconds);
}

DISTINCT static void faults(void)
{
    enum { SIZE = 1 << 20, PAGE = 4096 };
    FOR_CPU_SECONDS (scene_seconds) {
        volatile char *memory =
            mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        REQUIRE(memory != MAP_FAILED);
        for (size_t at = 0; at < SIZE; at += PAGE)
            memory[at] = 1;
        munmap((void *)memory, SIZE);
    }
}

static void waits(void)
{
    struct epoll_event event;
    int epoll = epoll_create1(0);
    for (int i = 0; i < 300; i++) {
        read_random(0.0005);
        REQUIRE(epoll_wait(epoll, &event, 1, 1) == 0);
        REQUIRE(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
    }
}

DISTINCT static void descend(int levels)
{
    volatile char room[1000];
    room[0] = 0;
    if (levels)
        descend(levels - 1);
    else
        read_random(scene_seconds + room[0]);
}

static void deep(void)
{
    descend(40);
}

static void too_deep(void)
{
    descend(100);
}

DISTINCT static void as_reader(void)
{
    read_random(0.002);
}

DISTINCT static void as_thinker(void)
{
    burn(0.002);
}

static void labels(void)
{
    int (*label)(const char *, const char *) = dlsym(RTLD_DEFAULT, "gprof_agent_label");
    REQUIRE(label);
    for (int i = 0; i < 100; i++) {
        label("role", "reader");
        as_reader();
        label("role", "thinker");
        as_thinker();
    }
    label("role", NULL);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Starts just after a tick, which the coarse clock shows, and stops well before the next. */
DISTINCT static void after_tick(double until)
{
    while (seconds_on(CLOCK_MONOTONIC) < until)
        continue;
}

/* Prints the CPU time of after_tick. */
static void between_ticks(void)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    double used = 0;
    while (used < scene_seconds / 2) {
        double last = seconds_on(CLOCK_MONOTONIC_COARSE);
        while (seconds_on(CLOCK_MONOTONIC_COARSE) == last)
            continue;
        double until = seconds_on(CLOCK_MONOTONIC) + (double)tick.tv_nsec / 2e9;
        used -= thread_cpu_seconds();
        after_tick(until);
        used += thread_cpu_seconds();
    }
    printf("%f\n", used);
}

DISTINCT static void *worker(void *unused)
{
    read_random(scene_seconds / 2);
    return unused;
}

static void threads(void)
{
    pthread_t started[THREADS];
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&started[i], NULL, worker, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}

/* The child goes on with the scenes. */
static void forks(void)
{
    int status = 0;
    if (fork() == 0)
        return;
    REQUIRE(wait(&status) > 0 && status == 0);
    exit(0);
}

static void drops_root(void)
{
    REQUIRE(setuid(NOBODY) == 0);
}

static void forbids_perf(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
}

static void pauses(void)
{
    puts("waiting");
    fflush(stdout);
    while (getchar() > '\n')
        continue;
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(reads), SCENE(computes),   SCENE(faults),        SCENE(waits),
                  SCENE(deep),  SCENE(too_deep),   SCENE(labels),        SCENE(threads),
                  SCENE(forks), SCENE(drops_root), SCENE(between_ticks), SCENE(forbids_perf),
                  SCENE(pauses)};
    random_fd = open("/dev/urandom", O_RDONLY);
    for (int i = 1; i < argc; i++) {
        size_t found = 0;
        while (strcmp(scenes[found].name, argv[i]) != 0)
            REQUIRE(++found < sizeof scenes / sizeof *scenes);
        scenes[found].play();
    }
    return 0;
}
