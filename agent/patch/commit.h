/* Brings one module's code into line with what is wanted of it. Only the sender uses this. */
#ifndef AGENT_PATCH_COMMIT_H
#define AGENT_PATCH_COMMIT_H

#include "agent/patch/target.h"

/* As patch_commit. */
int commit_target(struct patch_target *target, enum patch_moment moment);

/* No thread may be at one, unless its address is among the target's saved places. */
void commit_clear_idle_relays(struct patch_target *target);

/* Closes whatever a commit had open. */
void commit_close(struct patch_target *target);

#endif
