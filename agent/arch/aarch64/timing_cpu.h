/* Calls are not timed on aarch64. This lets the source build, and say so. */
#ifndef AGENT_ARCH_TIMING_CPU_H
#define AGENT_ARCH_TIMING_CPU_H

#include <stdbool.h>
#include <stdint.h>

enum { CPU_CAN_TIME_CALLS = 0 };

static inline uint64_t cpu_read_counter(void)
{
    return 0;
}

static inline bool cpu_counter_is_invariant(void)
{
    return false;
}

static inline bool cpu_has_quick_instructions(void)
{
    return false;
}

static inline bool cpu_has_shadow_stack(void)
{
    return false;
}

static inline void cpu_add(_Atomic uint64_t *sum, uint64_t amount)
{
    *sum += amount;
}

#endif
