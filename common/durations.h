/* How the durations of timed calls are rounded, and how they travel. Safe everywhere.
 *
 * They are amounts of metrics that are kept by stack. Such a stack begins, at its leaf, with the
 * timed function's address and then a number, which is a marker. What follows depends on the
 * metric:
 *
 *   METRIC_LATENCY       a bucket or a call_loss; nothing more. Nanoseconds, and calls.
 *   METRIC_SLOWEST       a turn; the callers. The longest call's nanoseconds, and its start in ms.
 *   METRIC_RUNNING       0; where the call waits. When it was seen in ms, and its age in ms, or 0
 *                        once it is over.
 *   METRIC_CPU_IN_CALLS  a step; such a pair for each other timed function; a sample's own stack.
 *   METRIC_WALL_IN_CALLS the same. These two are copies of the samples taken inside timed calls.
 *
 * Times in ms are since the epoch. */
#ifndef COMMON_DURATIONS_H
#define COMMON_DURATIONS_H

#include <stdint.h>

/* Each doubling has 32 buckets, so the middle of one is within 1.6% of all that it holds. */
enum { BUCKET_BITS = 5, BUCKETS_PER_DOUBLING = 1 << BUCKET_BITS, DURATION_BUCKETS = 1888 };

/* Why a call has no duration. These stand in the place of a bucket. */
enum call_loss {
    CALL_NEVER_RETURNED = 2048, /* an exception, longjmp, or the end of its thread */
    CALL_OUTLASTED_TIMING,      /* it was running when timing was switched off */
    CALL_FOUND_NO_ROOM,
    CALL_LOSS_END
};

/* History keeps the slowest call of each turn, so that one stack can have several. Turn 0 holds
 * maximums whose stacks were not taken. */
enum { SLOWEST_TURNS = 32 };

/* A sample remembers this many timed functions, from the outermost in. */
enum { MOST_ENCLOSING_CALLS = 4 };

/* `ns` is below 2^63. */
static inline unsigned duration_bucket(uint64_t ns)
{
    unsigned shift = 63 - BUCKET_BITS - (unsigned)__builtin_clzll(ns | BUCKETS_PER_DOUBLING);
    return shift * BUCKETS_PER_DOUBLING + (unsigned)(ns >> shift);
}

/* The least that a bucket holds. DURATION_BUCKETS gives the end of the last. */
static inline uint64_t bucket_start_ns(unsigned bucket)
{
    unsigned shift = bucket < BUCKETS_PER_DOUBLING ? 0 : bucket / BUCKETS_PER_DOUBLING - 1;
    return (uint64_t)(bucket - shift * BUCKETS_PER_DOUBLING) << shift;
}

/* Microseconds, rounded down to two digits, or to one below a millisecond. Steps are decimal, so
 * that the limits which people give are exact. */
static inline uint64_t duration_step(uint64_t ns)
{
    uint64_t us = ns / 1000, scale = 1, limit = us < 1000 ? 10 : 100;
    while (us / scale >= limit)
        scale *= 10;
    return us / scale * scale;
}

#endif
