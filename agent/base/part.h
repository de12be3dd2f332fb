/* Lets a higher layer keep its own data in each record of a lower one, such as each thread's.
 *
 * The linker gathers one sample of every part into a section, which gives each its offset, as with
 * thread-local storage. So parts need no set-up, and work in a hook that runs before the agent has
 * started. They lie just below the record, and are zero in a new one. Safe everywhere. */
#ifndef AGENT_BASE_PART_H
#define AGENT_BASE_PART_H

#include "agent/base/sys.h"

enum { PART_ALIGNMENT = 16 };

#define PART_SPAN(size) (((size) + PART_ALIGNMENT - 1) & -(size_t)PART_ALIGNMENT)

/* Says that each `struct owner` has parts. */
#define HAS_PARTS(owner)                                                                           \
    extern const char __start_gprof_agent_##owner[] __attribute__((visibility("hidden")));         \
    extern const char __stop_gprof_agent_##owner[] __attribute__((visibility("hidden")))

/* How much to allocate below each record. */
#define PARTS_SIZE(owner)                                                                          \
    PART_SPAN((uintptr_t)__stop_gprof_agent_##owner - (uintptr_t)__start_gprof_agent_##owner)

/* Defines `struct type *accessor(const struct owner *)`, private to the file. */
#define DEFINE_PART(owner, type, accessor)                                                         \
    static const struct type accessor##_layout                                                     \
        __attribute__((used, aligned(PART_ALIGNMENT), section("gprof_agent_" #owner)));            \
    static inline struct type *accessor(const struct owner *record)                                \
    {                                                                                              \
        uintptr_t offset = (uintptr_t)&accessor##_layout - (uintptr_t)__start_gprof_agent_##owner; \
        return (struct type *)((uintptr_t)record - offset - PART_SPAN(sizeof(struct type)));       \
    }                                                                                              \
    struct type

#endif
