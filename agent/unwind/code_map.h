/* Knows which module holds an address, and when that may have changed.
 * Signal handler or sender. */
#ifndef AGENT_UNWIND_CODE_MAP_H
#define AGENT_UNWIND_CODE_MAP_H

#include <stdbool.h>
#include <stdint.h>

enum { CODE_MAP_CHANGING = 0 };

/* False outside every module. `eh_frame_hdr` is 0 for a module that has none. */
bool code_map_find(uintptr_t address, uintptr_t *eh_frame_hdr);

/* What was learnt about an address holds while this stays the same. It is CODE_MAP_CHANGING
 * during a dlclose. */
uint32_t code_map_generation(void);

/* Code that a thread will return to stays loaded, but a guessed address may lead into any module.
 * A hold delays dlclose while such an address is read in place. False if one has begun. */
bool code_map_hold(void);
void code_map_release(void);

#endif
