/* Reads memory that may not be there, without faulting. Safe wherever memory_fetch is. */
#ifndef COMMON_UNWIND_MEMORY_H
#define COMMON_UNWIND_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No page is smaller, so one readable byte vouches for its whole block. */
enum { MEMORY_BLOCK = 4096 };

enum { PROBES_KEPT = 8 };

/* A window on an address space, which moves to wherever it is asked to read. With a `copy` of
 * MEMORY_BLOCK bytes the kernel does the reading, which is safe even while the memory is being
 * unmapped. Without one, each block is probed and then read in place. What it has learnt
 * goes stale, so it lasts for one walk. */
struct memory {
    uintptr_t block; /* the one in view, or 0 */
    uint8_t *copy;
    int source;                    /* whose memory it is, for memory_fetch */
    uintptr_t probed[PROBES_KEPT]; /* so that going back costs no second probe */
};

/* Reads a stream of DWARF data. After a failure every read gives 0, so check `failed` once. */
struct cursor {
    struct memory *memory;
    uintptr_t at;
    uintptr_t end;
    bool failed;
};

/* The agent reads its own process and gprofctl another, so each supplies this. It fills
 * `copy` with a block, or without one says whether the block can be read in place. */
bool memory_fetch(struct memory *memory, uintptr_t block);

/* An unsigned little-endian number of 1 to 8 bytes. */
bool memory_read(struct memory *memory, uintptr_t address, size_t size, uint64_t *value);

/* The same, or 0 where it cannot be read. */
uint64_t memory_peek(struct memory *memory, uintptr_t address, size_t size);

uint64_t cursor_unsigned(struct cursor *cursor, size_t size);
int64_t cursor_signed(struct cursor *cursor, size_t size);
uint64_t cursor_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);
void cursor_skip(struct cursor *cursor, uint64_t size);

static inline bool cursor_has_more(const struct cursor *cursor)
{
    return !cursor->failed && cursor->at < cursor->end;
}

#endif
