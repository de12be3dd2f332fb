/* Lists the regions of stubs. Look-ups run in the signal handler, on host threads and in the
 * sender. */
#include "agent/unwind/stub_map.h"

#include "common/code/survey.h"

enum { MOST_REGIONS = 1024 };

/* `sequence` is odd while the entry is in use, so a reader can tell that it was not rewritten. */
static struct entry {
    _Atomic uint32_t sequence;
    _Atomic uintptr_t start, end, code_start, code_end;
} entries[MOST_REGIONS];

static _Atomic size_t entry_count;

bool stub_map_add(const struct stub_region *region)
{
    struct entry *entry = entries;
    while (entry < entries + entry_count && entry->sequence % 2)
        entry++;
    if (entry == entries + MOST_REGIONS)
        return false;
    entry->start = region->start;
    entry->end = region->end;
    entry->code_start = region->code_start;
    entry->code_end = region->code_end;
    entry->sequence++;
    entry_count += entry == entries + entry_count;
    return true;
}

void stub_map_remove(uintptr_t start)
{
    for (struct entry *entry = entries; entry < entries + entry_count; entry++)
        if (entry->sequence % 2 && entry->start == start)
            entry->sequence++;
}

static bool has_stub(const struct stub_region *region, uintptr_t address)
{
    return address >= region->start + STUB_HEADER_SIZE && address < region->end;
}

static bool has_code(const struct stub_region *region, uintptr_t address)
{
    return address >= region->code_start && address + LONG_JUMP_SIZE <= region->code_end;
}

bool stub_map_find(uintptr_t address, struct stub_region *region)
{
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++) {
        uint32_t sequence = entry->sequence;
        *region =
            (struct stub_region){entry->start, entry->end, entry->code_start, entry->code_end};
        if (sequence % 2 && (has_stub(region, address) || has_code(region, address)) &&
            entry->sequence == sequence)
            return true;
    }
    return false;
}

static uintptr_t original_of(uintptr_t address)
{
    size_t offset = address % STUB_SIZE;
    const struct stub_origin *origin = &((const struct stub *)(address - offset))->origin;
    uintptr_t function = address - offset + (uintptr_t)origin->function;
    if (offset >= origin->moved_from)
        return function + LESSER(offset - origin->moved_from, origin->moved_size);
    return offset < origin->entry_from ? function + origin->jump_at : function;
}

uintptr_t stub_map_original(uintptr_t address)
{
    struct stub_region region;
    return stub_map_find(address, &region) && has_stub(&region, address) ? original_of(address) : 0;
}

/* The jump that replaced an instruction is still at that instruction's place. A relay is at most
 * two short jumps from its function, which rules out bytes that only look like one. */
uintptr_t stub_map_follow(uintptr_t address, uint64_t bytes)
{
    enum { REACH = 2 * (INT8_MAX + LONG_JUMP_SIZE) };
    struct stub_region region;
    uintptr_t target = x86_long_jump_target(address, bytes);
    if (!target || !stub_map_find(address, &region) || !has_stub(&region, target))
        return 0;
    uintptr_t original = original_of(target);
    return original != address && original + REACH - address <= 2 * (uintptr_t)REACH ? target : 0;
}
