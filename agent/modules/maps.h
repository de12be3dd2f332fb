/* The process's mappings, as the kernel lists them. Only the sender reads them. */
#ifndef AGENT_MODULES_MAPS_H
#define AGENT_MODULES_MAPS_H

#include "agent/base/sys.h"

struct mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    uint64_t inode;
    uintptr_t header; /* where the same file's first page is mapped, or 0 */
    bool executable;
    bool deleted;
    const char *path; /* good during the visit */
};

#define VDSO_PATH "[vdso]"

/* Visits those of files in order, the vDSO included. False if the list cannot be read, as after
 * chroot. */
bool maps_visit(void (*visit)(const struct mapping *));

/* The same for all memory that is private and writable. Only the range and `inode` are set. */
bool maps_visit_private(void (*visit)(const struct mapping *));

#endif
