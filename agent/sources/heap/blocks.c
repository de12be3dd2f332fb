/* A hash table in which each address has three buckets of a cache line each. The first is near the
 * front, so that a small heap's blocks take a few pages, which stay in the cache. Safe everywhere.
 */
#include "agent/sources/heap/blocks.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "agent/sources/heap/hook_layout.h"

enum { BUCKET_SLOTS = 8, BUCKETS = BLOCK_SLOTS / BUCKET_SLOTS, FRONT_BUCKETS = 64, CHOICES = 3 };

/* No block has either address. */
enum { VACANT = 0, BEING_FILLED = 1 };

static struct table {
    _Atomic int8_t filter[1 << FILTER_BITS];
    _Atomic uintptr_t addresses[BLOCK_SLOTS];
    _Atomic uint64_t values[BLOCK_SLOTS];
} * table;

_Atomic int8_t *blocks_filter;

bool blocks_open(void)
{
    if (!table)
        table = sys_map(sizeof *table);
    blocks_filter = table ? table->filter : NULL;
    return table;
}

static _Atomic int8_t *place_of(uintptr_t address)
{
    return &table->filter[(uint32_t)address * FILTER_FACTOR >> (32 - FILTER_BITS)];
}

static int8_t mark_of(uintptr_t address)
{
    return (int8_t)(INT8_MIN + (int)((address & FILTER_MARK_MASK) >> FILTER_MARK_SHIFT));
}

static bool may_be_listed(uintptr_t address)
{
    int8_t state = *place_of(address);
    return state > 0 || state == mark_of(address);
}

/* `change` is 1 or -1. A count that reaches its limit stays there, which only costs time. */
static void change_filter(uintptr_t address, int change)
{
    int8_t state = *place_of(address), changed;
    do
        changed = (int8_t)(state ? GREATER(state, 1) + change : mark_of(address));
    while (state != INT8_MAX && !atomic_compare_exchange_weak(place_of(address), &state, changed));
}

/* The first slot of one of the address's buckets. */
static size_t bucket_of(uintptr_t address, unsigned choice)
{
    uint64_t hash = hash_add(0, address) * 0xbf58476d1ce4e5b9U;
    uint32_t part = (uint32_t)(choice == 1 ? hash : hash >> 32);
    size_t bucket = choice ? FRONT_BUCKETS + ((uint64_t)part * (BUCKETS - FRONT_BUCKETS) >> 32)
                           : part % FRONT_BUCKETS;
    return bucket * BUCKET_SLOTS;
}

static unsigned vacancies(size_t bucket)
{
    unsigned count = 0;
    for (size_t slot = bucket; slot < bucket + BUCKET_SLOTS; slot++)
        count += table->addresses[slot] == VACANT;
    return count;
}

static bool add_to(size_t bucket, uintptr_t address, uint64_t value)
{
    for (size_t slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
        uintptr_t vacant = VACANT;
        if (table->addresses[slot] == VACANT &&
            atomic_compare_exchange_strong(&table->addresses[slot], &vacant, BEING_FILLED)) {
            table->values[slot] = value;
            table->addresses[slot] = address;
            return true;
        }
    }
    return false;
}

bool blocks_add(uintptr_t address, uint64_t value)
{
    if (address <= BEING_FILLED)
        return false;
    change_filter(address, 1);
    if (add_to(bucket_of(address, 0), address, value))
        return true;
    unsigned emptier = vacancies(bucket_of(address, 2)) > vacancies(bucket_of(address, 1));
    if (add_to(bucket_of(address, 1 + emptier), address, value) ||
        add_to(bucket_of(address, 2 - emptier), address, value))
        return true;
    change_filter(address, -1);
    return false;
}

static uint64_t take_slot(size_t slot, uintptr_t address)
{
    if (address <= BEING_FILLED ||
        !atomic_compare_exchange_strong(&table->addresses[slot], &address, BEING_FILLED))
        return 0;
    uint64_t value = table->values[slot];
    table->addresses[slot] = VACANT;
    change_filter(address, -1);
    return value;
}

uint64_t blocks_take(uintptr_t address)
{
    if (!may_be_listed(address))
        return 0;
    for (unsigned choice = 0; choice < CHOICES; choice++)
        for (size_t slot = bucket_of(address, choice), end = slot + BUCKET_SLOTS; slot < end;
             slot++)
            if (table->addresses[slot] == address)
                return take_slot(slot, address);
    return 0;
}

void blocks_take_all(void (*taken)(uint64_t value))
{
    for (size_t slot = 0; slot < BLOCK_SLOTS; slot++) {
        uint64_t value = take_slot(slot, table->addresses[slot]);
        if (value)
            taken(value);
    }
}

void blocks_forget(void)
{
    if (table && sys_call(SYS_madvise, table, sizeof *table, MADV_DONTNEED) < 0)
        bytes_zero(table, sizeof *table);
}
