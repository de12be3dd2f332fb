/* Clocks and lengths of time, in nanoseconds. Any thread may call. */
#ifndef LIB_BASE_CLOCK_H
#define LIB_BASE_CLOCK_H

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

/* The end of what has not ended. */
#define FOREVER INT64_MAX

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t realtime_ns(void)
{
    return clock_ns(CLOCK_REALTIME);
}

static inline int64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* The most that a CPU timer can fire in a second. */
static inline int kernel_tick_hz(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec > 0 ? (int)((SECOND + tick.tv_nsec / 2) / tick.tv_nsec) : 0;
}

static inline int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline struct timeval timeval_of(int64_t ns)
{
    ns = later(ns, 0);
    return (struct timeval){ns / SECOND, ns % SECOND / 1000};
}

#endif
