/* Reads this process's memory for a window. Signal handler or sender. */
#include "agent/unwind/memory.h"

#include "agent/base/sys.h"

static bool probes_always_pass;

void memory_init(void)
{
    /* Under some emulators every address passes. Stacks are then only their leaves. */
    probes_always_pass = sys_is_readable((const void *)(UINTPTR_MAX / 2 + 1), 1);
}

void memory_open(struct memory *memory, uint8_t *copy)
{
    bytes_zero(memory, sizeof(*memory));
    memory->copy = copy;
}

static bool is_readable(struct memory *memory, uintptr_t block)
{
    uintptr_t *probed = &memory->probed[block / MEMORY_BLOCK % PROBES_KEPT];
    if (*probed != block && !probes_always_pass && sys_is_readable((const void *)block, 1))
        *probed = block;
    return *probed == block;
}

bool memory_fetch(struct memory *memory, uintptr_t block)
{
    if (memory->copy)
        return sys_peek(memory->copy, block, MEMORY_BLOCK);
    return memory->source == MEMORY_KNOWN_MAPPED || is_readable(memory, block);
}
