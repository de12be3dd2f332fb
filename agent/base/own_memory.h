/* The list of the agent's memory, which keeps it out of the host's mlockall. sys.h has the calls
 * that map and unmap it. */
#ifndef AGENT_BASE_OWN_MEMORY_H
#define AGENT_BASE_OWN_MEMORY_H

#include "agent/base/sys.h"

struct address_range {
    uintptr_t start;
    uintptr_t end;
};

/* Set once a seccomp filter would kill for munlock or mremap. Our memory is then locked with the
 * host's. */
extern _Atomic bool own_memory_stays_locked;

/* Safe everywhere. Lists memory that sys_map did not make, until sys_unmap. */
void own_memory_add(const void *start, size_t size);

/* Host thread or sender. Unlocks all of it if mlockall has locked it, and is cheap otherwise. */
void own_memory_unlock(void);

/* The lowest of our ranges that ends above `address`. False if there is none. */
bool own_memory_after(uintptr_t address, struct address_range *range);

void own_memory_after_fork(void);

#endif
