/* Opens windows on this process's memory. Signal handler or sender. */
#ifndef AGENT_UNWIND_MEMORY_H
#define AGENT_UNWIND_MEMORY_H

#include "common/unwind/memory.h"

/* As a window's `source`, this does without probes. */
enum { MEMORY_KNOWN_MAPPED = 1 };

/* Once, before any read. */
void memory_init(void);

/* `copy` may be NULL. A zeroed struct memory is ready for use too. */
void memory_open(struct memory *memory, uint8_t *copy);

#endif
