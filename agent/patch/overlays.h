/* Jumps with displacements that are partly fixed: the two in a donor, which overlap, and one over
 * several instructions, which has a breakpoint at the start of each. Such a jump leads to a
 * landing: a stub placed to suit it, which jumps on. Only the sender uses this, during a commit. */
#ifndef AGENT_PATCH_OVERLAYS_H
#define AGENT_PATCH_OVERLAYS_H

#include "agent/patch/jumps.h"

static inline bool needs_overlay(const struct surveyed_function *plan)
{
    return plan->relay.donor_size || (plan->facts & FUNCTION_NEEDS_NO_THREADS);
}

/* Writes the stubs, once, and sets the function's `overlay` and `landing`. False if no place is
 * free. Its `first` must be set. */
bool overlay_prepare(struct patch_target *target, uint32_t function);

#endif
