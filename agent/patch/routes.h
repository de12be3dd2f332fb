/* Builds the stubs that a module's functions and call sites need, each only once. Only the sender
 * uses this, while the region is writable. Stubs are offsets as in target.h, and 0 is a failure. */
#ifndef AGENT_PATCH_ROUTES_H
#define AGENT_PATCH_ROUTES_H

#include "agent/patch/target.h"

/* The stub that a function's jump is to lead to. */
uint32_t routes_first(struct patch_target *target, uint32_t function);

/* The stub that follows the hook in that layer. It exists once routes_first has succeeded. */
uint32_t routes_after(struct patch_target *target, uint32_t function, enum patch_layer layer);

/* The stub that counts a site's calls. Its callee must have had routes_first. */
uint32_t routes_site(struct patch_target *target, uint32_t site);

uint32_t routes_tap(struct patch_target *target, uint32_t function, uint32_t tap);

#endif
