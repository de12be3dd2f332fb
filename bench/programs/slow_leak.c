/* For SIZE seconds, leaks 1 MB a minute while 1 GB a second passes through a cache of 4 MB. */
#include <time.h>

#include "workload.h"

enum { TICKS_A_SECOND = 100, CACHED = 1000, MEAN_SIZE = 4000, REPLACED_A_TICK = 2500 };

static __attribute__((noinline)) void churn(void)
{
    static void *cache[CACHED];
    for (int i = 0; i < REPLACED_A_TICK; i++) {
        void **entry = &cache[random() % CACHED];
        free(*entry);
        *entry = malloc(1 + (size_t)random() % (2 * (size_t)MEAN_SIZE));
    }
}

static __attribute__((noinline)) void leak(void)
{
    KEEP(malloc(1000000 / 60 / TICKS_A_SECOND)); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static long workload(long size)
{
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (long tick = 0; tick < size * TICKS_A_SECOND; tick++) {
        churn();
        leak();
        long ns = next.tv_nsec + 1000000000 / TICKS_A_SECOND;
        next = (struct timespec){next.tv_sec + ns / 1000000000, ns % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    return size;
}
