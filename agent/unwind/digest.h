/* A stack as one number, for a hook that only needs to know whether it has met that stack before.
 */
#ifndef AGENT_UNWIND_DIGEST_H
#define AGENT_UNWIND_DIGEST_H

#include "agent/unwind/unwind.h"

uint64_t digest_of_stack(const struct unwind_result *stack);

/* Hook. The digest of what unwind_caller would find, with little code, little stack and no call to
 * libc. False unless the stack is whole, and earlier walks have left a plain rule for each frame.
 */
bool digest_of_caller(const uint64_t *registers, const uintptr_t *pushed, uint64_t *digest);

#endif
