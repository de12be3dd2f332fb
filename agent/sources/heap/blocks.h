/* The sampled blocks that are still allocated, by address. Lock-free, and safe everywhere once
 * blocks_open has succeeded. Its memory is never unmapped, as a thread may be in a hook. */
#ifndef AGENT_SOURCES_HEAP_BLOCKS_H
#define AGENT_SOURCES_HEAP_BLOCKS_H

#include "agent/base/sys.h"

enum { BLOCK_SLOTS = 1 << 17 };

/* Tells the hooks which blocks may be listed, as hook_layout.h describes. It begins a page. */
extern _Atomic int8_t *blocks_filter;

/* Sender. False when out of memory. */
bool blocks_open(void);

/* `value` is the caller's, and not 0. False if there is no room. */
bool blocks_add(uintptr_t address, uint64_t value);

/* Removes a block and returns its value, or 0 if it is not listed. */
uint64_t blocks_take(uintptr_t address);
void blocks_take_all(void (*taken)(uint64_t value));

/* In a forked child. */
void blocks_forget(void);

#endif
