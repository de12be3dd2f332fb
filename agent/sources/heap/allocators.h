/* Finds the allocators in the process, and hooks their functions. Only the sender uses this. */
#ifndef AGENT_SOURCES_HEAP_ALLOCATORS_H
#define AGENT_SOURCES_HEAP_ALLOCATORS_H

#include "agent/modules/module.h"

/* Hooks every allocator that is not hooked yet. Returns 0 if any is watched now, else ENOENT, or
 * patch_commit's error, negated. */
int allocators_hook(void);

/* Whether a module has been loaded that allocators_hook has not seen. */
bool allocators_may_be_new(void);

void allocators_unhook(void);

/* Adds a note for each function that could not be hooked. */
void allocators_note_obstacles(void);

/* Whether the code at an address is an allocator's own, and no caller of it. */
bool allocators_have_code_at(uintptr_t address);

void allocators_forget_module(struct module *module);

#endif
