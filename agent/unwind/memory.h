/* Opens windows on this process's memory. Signal handler or sender. */
#ifndef AGENT_UNWIND_MEMORY_H
#define AGENT_UNWIND_MEMORY_H

#include "common/unwind/memory.h"

/* As a window's `source`, this does without probes. */
enum { MEMORY_KNOWN_MAPPED = 1 };

enum { POPPED_SLOTS = 32 };

/* The top of a stack as it once was. The rest of its first and last blocks reads as zeros. */
struct stack_copy {
    uint64_t popped[POPPED_SLOTS]; /* just below `start` */
    uintptr_t start;
    const char *bytes;
    size_t size;
    bool was_read_to_end;
};

/* Once, before any read. */
void memory_init(void);

/* `copy` may be NULL. A zeroed struct memory is ready for use too. */
void memory_open(struct memory *memory, uint8_t *copy);

/* With no copy. `readable` is known to be, which saves a probe. */
void memory_open_at(struct memory *memory, const void *readable);

/* Sender. A window on nothing but that stack. Only one may be open at a time. */
void memory_open_stack_copy(struct memory *memory, struct stack_copy *stack);

#endif
