/* Turns an unwound stack into one that can travel. Only the sender uses this. */
#ifndef AGENT_RECORD_STACK_H
#define AGENT_RECORD_STACK_H

#include "agent/base/sys.h"

/* Rewrites the addresses in place, leaving out the agent's own frames, and returns the new depth.
 * There must be room for one address more than `depth`. */
size_t stack_translate(uint64_t *addresses, size_t depth, bool whole);

bool stack_is_hook_code(uintptr_t address);

#endif
