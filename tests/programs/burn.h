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

static inline __attribute__((always_inline)) double clock_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) double thread_cpu_seconds(void)
{
    return clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

/* Repeats the next statement until this thread has used that much more CPU time.
 *
 * Reading the CPU clock lets the kernel end the thread's turn between two ticks. On a busy machine
 * a thread that did so often might never meet a tick, and so never be sampled. So it spins for what
 * is left by the time of day, which cannot be too long, and only then reads that clock again. */
#define FOR_CPU_SECONDS(seconds)                                                                   \
    for (double left_ = (seconds), end_ = thread_cpu_seconds() + left_; left_ > 0;                 \
         left_ = end_ - thread_cpu_seconds())                                                      \
        for (double until_ = clock_seconds(CLOCK_MONOTONIC) + left_;                               \
             clock_seconds(CLOCK_MONOTONIC) < until_;)

/* Always inlined, so the time is the caller's self time. */
static inline __attribute__((always_inline)) void burn(double seconds)
{
    unsigned state = 1;
    FOR_CPU_SECONDS (seconds) { /* NOLINT(*FloatLoopCounter,cert-flp30-c) */
        for (int i = 0; i < 100000; i++) {
            state = state * 1103515245U + 12345U;
            __asm__ volatile("" : "+r"(state));
        }
    }
}

#endif
