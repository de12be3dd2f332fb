/* The steps of a commit, for one function (entries.c) or one call site (sites.c). Only the sender
 * uses this, with the code and the region writable. */
#ifndef AGENT_PATCH_STEPS_H
#define AGENT_PATCH_STEPS_H

#include "agent/patch/target.h"

void entry_write_stubs(struct patch_target *target, uint32_t function, enum patch_moment moment);
void entry_write_relay(struct patch_target *target, uint32_t function);
void entry_write_jump(struct patch_target *target, uint32_t function);
void entry_clear_idle_relay(struct patch_target *target, uint32_t function);

/* A site that is left alone counts at its callee's entry, so none of these can fail. */
void site_write_stub(struct patch_target *target, uint32_t index);
void site_write_relay(struct patch_target *target, uint32_t index);
void site_write_early_jump(struct patch_target *target, uint32_t index);
void site_write_jump(struct patch_target *target, uint32_t index);
void site_clear_idle_relay(struct patch_target *target, uint32_t index);

#endif
