/* Takes apart the stacks of the metrics that timed calls have. common/durations.h lays them out. */
#ifndef LIB_PROFILE_TIMED_STACKS_H
#define LIB_PROFILE_TIMED_STACKS_H

#include "common/durations.h"
#include "lib/profile/profile.h"

struct timed_stack {
    uint32_t function;
    bool has_number; /* false where the rest was lost to an overflow, or is an ordinary stack */
    uint64_t number;
    uint32_t rest; /* a stack, or NO_ID */
};

static inline struct timed_stack timed_stack_read(const struct profile *profile, uint32_t stack)
{
    struct stack_key leaf = profile->stacks.items[stack].key;
    struct timed_stack timed = {.function = profile_outer_frame(profile, leaf.location)->function,
                                .rest = NO_ID};
    if (leaf.parent == NO_ID)
        return timed;
    struct stack_key next = profile->stacks.items[leaf.parent].key;
    struct location_key at = profile->locations.items[next.location].key;
    timed.has_number = at.module >= profile->modules.count && at.address >= WIRE_FIRST_NUMBER;
    if (timed.has_number) {
        timed.number = at.address - WIRE_FIRST_NUMBER;
        timed.rest = next.parent;
    }
    return timed;
}

/* Once a profile has only what happened in some timed calls: makes its samples' moments
 * anew, from those of the copies that it has kept. */
void timed_moments_replace(struct profile *profile);

#endif
