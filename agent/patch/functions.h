/* Lists a module's functions. Only the sender uses this. */
#ifndef AGENT_PATCH_FUNCTIONS_H
#define AGENT_PATCH_FUNCTIONS_H

#include "agent/patch/target.h"

/* Fills in the given part of the survey's functions, from the unwind table and the list of
 * patchable entries. No other address is ever taken for a function, whoever names it. */
enum obstacle functions_list(struct patch_target *target);

/* The same for the one function that starts there, to which it also narrows the survey. */
enum obstacle functions_list_one(struct patch_target *target, uintptr_t function);

#endif
