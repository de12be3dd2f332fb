/* Memory for a module's stubs, within a jump's reach of all of it. Only the sender uses this. */
#ifndef AGENT_PATCH_REGION_H
#define AGENT_PATCH_REGION_H

#include "agent/patch/stubs.h"
#include "agent/patch/text.h"

/* Stubs are handed out in order, up to `ordered_size`. After those lie blocks for the ones that
 * need a certain address. Most of that is never touched. */
enum { REGION_BLOCK_SIZE = 1 << 16 };

struct region {
    uintptr_t start;
    size_t size;
    size_t ordered_size;
    size_t used;
    size_t block_count;
    uint32_t *older; /* for each stub, the same function's route before it */
};

bool region_open(struct region *region, const struct module *module, const struct survey *survey,
                 size_t stub_count);
void region_close(struct region *region);

/* Returns 0 or -errno. It can be run either way. */
int region_set_writable(const struct region *region, bool writable);

/* Where the next stub goes, or NULL if it is full. */
struct stub *region_next(const struct region *region);

/* Keeps that stub, if it was written, and returns the offset of its `entry`. Else 0. */
uint32_t region_keep(struct region *region, uintptr_t entry);

static inline uintptr_t region_block(const struct region *region, size_t number)
{
    return region->start + region->ordered_size + number * REGION_BLOCK_SIZE;
}

static inline bool region_holds(const struct region *region, uintptr_t address)
{
    return address - region->start < region->used;
}

#endif
