/* Maps memory near a module, and hands out its stubs. Runs in the sender. */
#include "agent/patch/region.h"

#include <sys/mman.h>

#include "agent/unwind/stub_map.h"

enum { STRIDE = 1 << 20, REACH = INT32_MAX - STRIDE, LOWEST_ADDRESS = 1 << 16 };

static bool is_near(const struct module *module, uintptr_t start, size_t size)
{
    return GREATER(module->end, start + size) - LESSER(module->start, start) <= REACH;
}

/* Not executable yet, so that a system which forbids new code says so at the commit. */
static uintptr_t try_at(const struct module *module, uintptr_t hint, size_t size)
{
    void *memory =
        hint >= LOWEST_ADDRESS && is_near(module, hint, size) ? sys_map_at(hint, size) : NULL;
    if (!memory || is_near(module, (uintptr_t)memory, size))
        return (uintptr_t)memory;
    sys_unmap(memory, size);
    return 0;
}

/* Below the module if it can be, and else far above, since the heap grows up from an executable. */
static uintptr_t map_near(const struct module *module, size_t size)
{
    uintptr_t start = module->start - module->start % PATCH_PAGE, found = 0;
    for (uintptr_t gap = size + PATCH_PAGE; !found && gap < REACH && gap < start; gap += STRIDE)
        found = try_at(module, start - gap, size);
    for (uintptr_t gap = (REACH - size) / STRIDE * STRIDE; !found && gap; gap -= STRIDE)
        found = try_at(module, start + gap, size);
    return found;
}

static size_t list_size(const struct region *region)
{
    return region->ordered_size / STUB_SIZE * sizeof *region->older;
}

/* A power of two, with ample choice for each overlay. */
static size_t blocks_needed(const struct survey *survey)
{
    enum { FEWEST = STUB_SIZE, OVERLAYS_EACH = 128 };
    size_t count = survey->overlay_count ? FEWEST : 0;
    while (count * OVERLAYS_EACH < survey->overlay_count)
        count *= 2;
    return count;
}

bool region_open(struct region *region, const struct module *module, const struct survey *survey,
                 size_t stub_count)
{
    region->ordered_size =
        (STUB_HEADER_SIZE + stub_count * STUB_SIZE + PATCH_PAGE) & -(size_t)PATCH_PAGE;
    region->block_count = blocks_needed(survey);
    size_t size = region->size = region->ordered_size + region->block_count * REGION_BLOCK_SIZE;
    region->used = STUB_HEADER_SIZE;
    region->start = size < REACH ? map_near(module, size) : 0;
    region->older = region->start ? sys_map(list_size(region)) : NULL;
    if (!region->older)
        return false;
    stub_write_header(region->start, size, survey->address, survey->code_size);
    return stub_map_add(&(struct stub_region){region->start, region->start + size, survey->address,
                                              survey->address + survey->code_size});
}

void region_close(struct region *region)
{
    stub_map_remove(region->start);
    sys_unmap((void *)region->start, region->size);
    sys_unmap(region->older, list_size(region));
    bytes_zero(region, sizeof *region);
}

int region_set_writable(const struct region *region, bool writable)
{
    return (int)sys_call(SYS_mprotect, region->start, region->size,
                         PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0));
}

struct stub *region_next(const struct region *region)
{
    return region->used < region->ordered_size ? stub_at(region->start + region->used) : NULL;
}

uint32_t region_keep(struct region *region, uintptr_t entry)
{
    if (!entry)
        return 0;
    region->used += STUB_SIZE;
    return (uint32_t)(entry - region->start);
}
