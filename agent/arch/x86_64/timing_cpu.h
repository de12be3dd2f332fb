/* What timing calls needs of x86-64. Safe everywhere. */
#ifndef AGENT_ARCH_TIMING_CPU_H
#define AGENT_ARCH_TIMING_CPU_H

#include <cpuid.h>
#include <stdbool.h>
#include <stdint.h>

enum { CPU_CAN_TIME_CALLS = 1 };

static inline uint64_t cpu_read_counter(void)
{
    return __builtin_ia32_rdtsc();
}

static inline bool cpu_counter_is_invariant(void)
{
    unsigned a, b, c, d;
    return __get_cpuid(0x80000007, &a, &b, &c, &d) && d & 1 << 8;
}

/* Those that timing.S uses, which came in 2013. */
static inline bool cpu_has_quick_instructions(void)
{
    unsigned a, b, c, d;
    return __get_cpuid(0x80000001, &a, &b, &c, &d) && c & bit_LZCNT &&
           __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_BMI2;
}

/* The instruction is rdsspq, which does nothing where there is no shadow stack. */
static inline bool cpu_has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
    return pointer != 0;
}

/* One instruction, so that a signal handler's addition is not lost. Only one thread may add. */
static inline void cpu_add(_Atomic uint64_t *sum, uint64_t amount)
{
    __asm__ volatile("addq %1, %0" : "+m"(*(uint64_t *)sum) : "er"(amount) : "memory", "cc");
}

#endif
