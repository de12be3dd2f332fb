/* Reads this process's memory for a window. Signal handler or sender. */
#include "agent/unwind/memory.h"

#include "agent/base/sys.h"

enum { SOURCE_STACK_COPY = -1 };

static bool probes_always_pass;
static struct stack_copy *open_stack;
static uint8_t end_block[MEMORY_BLOCK];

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

void memory_open_at(struct memory *memory, const void *readable)
{
    memory_open(memory, NULL);
    memory->block = (uintptr_t)readable & -(uintptr_t)MEMORY_BLOCK;
}

void memory_open_stack_copy(struct memory *memory, struct stack_copy *stack)
{
    memory_open(memory, end_block);
    memory->source = SOURCE_STACK_COPY;
    open_stack = stack;
}

/* Copies whatever part of the block those bytes stand for. False if there is none. */
static bool copy_overlap(uint8_t *copy, uintptr_t block, uintptr_t start, const void *bytes,
                         size_t size)
{
    uintptr_t from = GREATER(block, start), to = LESSER(block + MEMORY_BLOCK, start + size);
    if (from < to)
        bytes_copy(copy + (from - block), (const char *)bytes + (from - start), to - from);
    return from < to;
}

/* Only a block at either end has to be put together. The rest are read where they lie. */
static bool fetch_from_stack_copy(struct memory *memory, uintptr_t block)
{
    enum { LARGEST_FRAME = 8 << 20 };
    struct stack_copy *stack = open_stack;
    stack->was_read_to_end |= block + MEMORY_BLOCK - (stack->start + stack->size) < LARGEST_FRAME;
    if (block >= stack->start && block - stack->start + MEMORY_BLOCK <= stack->size) {
        memory->copy = (uint8_t *)stack->bytes + (block - stack->start);
        return true;
    }
    uint8_t *copy = memory->copy = end_block;
    bytes_zero(copy, MEMORY_BLOCK);
    bool has_popped = copy_overlap(copy, block, stack->start - sizeof stack->popped, stack->popped,
                                   sizeof stack->popped);
    return copy_overlap(copy, block, stack->start, stack->bytes, stack->size) || has_popped;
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
    if (memory->source == SOURCE_STACK_COPY)
        return fetch_from_stack_copy(memory, block);
    if (memory->copy)
        return sys_peek(memory->copy, block, MEMORY_BLOCK);
    return memory->source == MEMORY_KNOWN_MAPPED || is_readable(memory, block);
}
