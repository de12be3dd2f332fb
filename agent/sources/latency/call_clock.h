/* The clock that calls are timed by: the CPU's own counter where that is steady, else a system
 * call. Reading it is safe everywhere, and the sender does the rest. */
#ifndef AGENT_SOURCES_LATENCY_CALL_CLOCK_H
#define AGENT_SOURCES_LATENCY_CALL_CLOCK_H

#include <stdatomic.h>

#include "agent/base/sys.h"
#include "timing_cpu.h"

enum { CALL_CLOCK_SHIFT = 32 };

extern struct call_clock {
    bool uses_counter;
    bool suits_quick_paths; /* and so does the CPU */
    _Atomic uint64_t scale; /* nanoseconds a tick, shifted left */
} call_clock;

/* Before the first call is timed. The first time, it takes a millisecond or two. */
void call_clock_start(void);

/* Once a round: measures the rate again, over a longer time. */
void call_clock_refine(void);

/* The time of day of a reading, in milliseconds since the epoch. */
int64_t call_clock_epoch_ms(uint64_t ticks);

static inline uint64_t call_clock_now(void)
{
    return call_clock.uses_counter ? cpu_read_counter() : (uint64_t)sys_now();
}

/* A thread that moves to another CPU may see the counter a little behind. */
static inline uint64_t call_clock_between(uint64_t start, uint64_t end)
{
    __extension__ unsigned __int128 ticks = end > start ? end - start : 0;
    uint64_t scale = atomic_load_explicit(&call_clock.scale, memory_order_relaxed);
    return (uint64_t)(ticks * scale >> CALL_CLOCK_SHIFT) & INT64_MAX;
}

#endif
