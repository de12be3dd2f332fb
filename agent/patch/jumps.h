/* Writes single jumps into a module's code. Only the sender uses this, during a commit.
 *
 * What is in place is always read from the code itself, so a fork or a debugger cannot leave a
 * record out of step with it. Bytes that are neither the original ones nor ours are left alone. */
#ifndef AGENT_PATCH_JUMPS_H
#define AGENT_PATCH_JUMPS_H

#include "agent/patch/target.h"

/* Five bytes that can lead to a stub. */
struct long_jump {
    uintptr_t address;
    const uint8_t *original;
    bool is_call;
};

/* The stub that they lead to, as in target.h, or 0. */
uint32_t jump_stub(const struct patch_target *target, struct long_jump jump);

bool jump_is_ours_or_original(const struct patch_target *target, struct long_jump jump);

/* Stub 0 puts the original bytes back. */
bool jump_set(const struct patch_target *target, struct long_jump jump, uint32_t stub);

#endif
