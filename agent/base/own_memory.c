/* Maps the agent's memory, and keeps it from using up the host's allowance of locked memory.
 * Safe everywhere. */
#include "agent/base/own_memory.h"

#include <stdatomic.h>
#include <sys/mman.h>

/* The kernel rounds a length of ONE_PAGE up, whatever the size of its pages. */
enum { ONE_PAGE = 1, ENTRIES_PER_BLOCK = 85, MOST_SLEEPS = 1000 };

struct entry {
    _Atomic uintptr_t start; /* 0 while it is free */
    _Atomic size_t size;     /* 0 until it is filled in */
    bool inherited;
};

struct block {
    struct block *_Atomic next;
    struct entry entries[ENTRIES_PER_BLOCK];
};

#define ENTRIES_EACH(item)                                                                         \
    for (struct block *block = &first_block; block; block = block->next)                           \
        for (struct entry * (item) = block->entries; (item) < block->entries + ENTRIES_PER_BLOCK;  \
             (item)++)

_Atomic bool own_memory_stays_locked;
static WRITTEN_AT_FORK struct block first_block;
static void *_Atomic probe; /* an empty page, which tells whether our memory is locked */
static _Atomic bool new_memory_is_locked;
static _Atomic int unlockers;

/* Discards the page's contents, which the kernel refuses to do if it is locked. */
static bool is_locked(long empty_page)
{
    return sys_call(SYS_madvise, empty_page, ONE_PAGE, MADV_DONTNEED) == -EINVAL;
}

static long map_plainly(uintptr_t hint, size_t size)
{
    return sys_call(SYS_mmap, hint, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* MCL_FUTURE applies to new mappings, but not to the growth of one that is unlocked. */
static long map_by_growing(uintptr_t hint, size_t size)
{
    long page = map_plainly(hint, ONE_PAGE);
    if (page < 0)
        return page;
    sys_call(SYS_munlock, page, ONE_PAGE);
    long memory = sys_call(SYS_mremap, page, ONE_PAGE, size, MREMAP_MAYMOVE);
    if (memory < 0)
        sys_call(SYS_munmap, page, ONE_PAGE);
    return memory;
}

static long map_unlocked(uintptr_t hint, size_t size)
{
    if (own_memory_stays_locked)
        return map_plainly(hint, size);
    if (!new_memory_is_locked) {
        long memory = map_plainly(hint, size);
        if (memory < 0 ? memory != -EAGAIN : !is_locked(memory))
            return memory;
        if (memory >= 0)
            sys_call(SYS_munmap, memory, size);
        new_memory_is_locked = true;
    }
    return map_by_growing(hint, size);
}

static bool fill_free_entry(uintptr_t start, size_t size, bool inherited)
{
    ENTRIES_EACH(entry)
    {
        uintptr_t none = 0;
        if (!entry->start && atomic_compare_exchange_strong(&entry->start, &none, start)) {
            entry->inherited = inherited;
            entry->size = size;
            return true;
        }
    }
    return false;
}

static bool add_block(void)
{
    long memory = map_unlocked(0, sizeof(struct block));
    if (memory < 0)
        return false;
    struct block *block = (struct block *)memory, *next = first_block.next;
    block->entries[0].start = (uintptr_t)memory;
    block->entries[0].size = sizeof *block;
    block->entries[0].inherited = true;
    do
        block->next = next;
    while (!atomic_compare_exchange_weak(&first_block.next, &next, block));
    return true;
}

static void enlist(uintptr_t start, size_t size, bool inherited)
{
    while (!fill_free_entry(start, size, inherited) && add_block())
        continue;
}

static void clear(struct entry *entry)
{
    entry->size = 0;
    entry->start = 0;
}

static struct entry *entry_at(const void *start)
{
    ENTRIES_EACH(entry)
    if (entry->start == (uintptr_t)start)
        return entry;
    return NULL;
}

/* Returns whether a child would have inherited it. */
static bool delist(const void *start)
{
    struct entry *entry = entry_at(start);
    bool inherited = entry && entry->inherited;
    if (entry)
        clear(entry);
    /* The addresses may be the host's next, so an unlocker that has read them must finish. */
    for (int sleeps = 0; unlockers && sleeps < MOST_SLEEPS; sleeps++)
        sys_sleep_briefly();
    return inherited;
}

static void *map(uintptr_t hint, size_t size, bool inherited)
{
    long memory = map_unlocked(hint, size);
    if (memory < 0)
        return NULL;
    /* Most of what we map is never touched, and a huge page would make all of it resident. */
    sys_call(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
    enlist((uintptr_t)memory, size, inherited);
    if (!inherited)
        sys_call(SYS_madvise, memory, size, MADV_DONTFORK);
    return (void *)memory;
}

void *sys_map(size_t size)
{
    if (!probe)
        probe = map(0, ONE_PAGE, true);
    return map(0, size, true);
}

void *sys_map_at(uintptr_t hint, size_t size)
{
    return map(hint, size, true);
}

void *sys_map_uninherited(size_t size)
{
    return map(0, size, false);
}

void *sys_remap(void *memory, size_t size, size_t new_size)
{
    bool inherited = delist(memory);
    long moved = sys_call(SYS_mremap, memory, size, new_size, MREMAP_MAYMOVE);
    if (moved < 0) {
        enlist((uintptr_t)memory, size, inherited);
        return NULL;
    }
    enlist((uintptr_t)moved, new_size, inherited);
    return (void *)moved;
}

void sys_unmap(void *memory, size_t size)
{
    if (!memory)
        return;
    delist(memory);
    sys_call(SYS_munmap, memory, size);
}

void own_memory_add(const void *start, size_t size)
{
    enlist((uintptr_t)start, size, true);
}

static struct address_range range_of(const struct entry *entry)
{
    uintptr_t start = entry->start;
    size_t size = entry->size;
    return (struct address_range){start, start && start == entry->start ? start + size : start};
}

void own_memory_unlock(void)
{
    if (!probe || own_memory_stays_locked || !is_locked((long)probe))
        return;
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    new_memory_is_locked = true;
    unlockers++;
    ENTRIES_EACH(entry)
    {
        struct address_range range = range_of(entry);
        if (range.end > range.start)
            sys_call(SYS_munlock, range.start, range.end - range.start);
    }
    unlockers--;
    sys_signal_mask(signals);
}

bool own_memory_after(uintptr_t address, struct address_range *lowest)
{
    lowest->start = lowest->end = UINTPTR_MAX;
    ENTRIES_EACH(entry)
    {
        struct address_range range = range_of(entry);
        if (range.end > GREATER(address, range.start) && range.start < lowest->start)
            *lowest = range;
    }
    return lowest->start != UINTPTR_MAX;
}

void own_memory_after_fork(void)
{
    new_memory_is_locked = false;
    unlockers = 0;
    ENTRIES_EACH(entry)
    if (entry->start && !entry->inherited)
        clear(entry);
}
