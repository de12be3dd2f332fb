/* Lets a C or C++ test program spend a known CPU time in a function of its choice. */
#ifndef TESTS_PROGRAMS_BURN_H
#define TESTS_PROGRAMS_BURN_H

#include <time.h>

/* Keeps a function whole and under its own name, and keeps every call to it. */
#ifdef __clang__
#define DISTINCT __attribute__((noinline, optnone))
#else
#define DISTINCT __attribute__((noipa))
#endif

static inline __attribute__((always_inline)) double thread_cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Always inlined, so the time is the caller's self time. Reading the clock is a system call, so
 * it is done only every 100 microseconds or so. */
static inline __attribute__((always_inline)) void burn(double seconds)
{
    double end = thread_cpu_seconds() + seconds;
    unsigned state = 1;
    while (thread_cpu_seconds() < end) {
        for (int i = 0; i < 100000; i++) {
            state = state * 1103515245U + 12345U;
            __asm__ volatile("" : "+r"(state));
        }
    }
}

#endif
