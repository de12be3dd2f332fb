/* Adds arcs to a thread's table, and grows it. Runs in the hook; the sender reads and frees tables.
 */
#include "agent/sources/counts/arc_table.h"

#include <stdatomic.h>

#include "agent/base/hook_section.h"

enum {
    FIRST_SLOTS = 256,
    MOST_SLOTS = 1 << 22,
    SPARSE_SLOTS = 1 << 14,
    GROWTH = 4,
    SPILL_BYTES = 4096,
};
static const size_t most_bytes_in_all = (size_t)1 << 30;

struct arc {
    _Atomic uintptr_t caller; /* 0 in an empty slot */
    _Atomic uintptr_t callee;
    _Atomic uint64_t count;
    uint64_t collected; /* the sender's */
};

/* A full table is never rehashed, since an interrupted hook may still be using it. A larger one
 * goes in front, and each arc starts again there. */
struct arc_table {
    struct arc_table *older;
    size_t bytes;
    size_t slot_count; /* those that a hash can pick; probes run on to the end of the table */
    _Atomic size_t used;
    _Atomic bool has_kind[ARC_KINDS];
    _Alignas(ARC_SIZE) struct arc slots[];
};

struct thread_arcs {
    struct arc_table *_Atomic newest;
};

DEFINE_PART(thread, thread_arcs, arcs_of);

/* Where this thread's hook looks. */
struct arc_cursor {
    char reserved[CURSOR_SLOTS];
    struct arc *volatile slots;
    volatile uintptr_t mask;
};

_Static_assert(offsetof(struct arc_cursor, mask) == CURSOR_MASK, "the hooks know the cursor");
_Static_assert(offsetof(struct arc, callee) == ARC_CALLEE &&
                   offsetof(struct arc, count) == ARC_COUNT && sizeof(struct arc) == ARC_SIZE,
               "the hooks know an arc");

THREAD_LOCAL struct arc_cursor arc_cursor;
_Atomic uint64_t arcs_lost;
static _Atomic size_t bytes_in_all;

IN_HOOK static struct arc *end_of(struct arc_table *table)
{
    return (struct arc *)((char *)table + table->bytes);
}

IN_HOOK static enum arc_kind kind_of(uintptr_t caller)
{
    return caller == ARC_BLOCK_CALLER ? ARC_OF_BLOCK : ARC_OF_CALL;
}

IN_HOOK static uintptr_t mask_of(const struct arc_table *table)
{
    return (table->slot_count - 1) * ARC_SIZE;
}

/* False if there is no room. Past the limit, the table takes no new arcs. */
IN_HOOK static bool count_in(struct arc_table *table, uintptr_t caller, uintptr_t callee,
                             size_t limit)
{
    uint64_t hash = caller * ARC_CALLER_FACTOR + callee * ARC_CALLEE_FACTOR;
    struct arc *arc = &table->slots[(hash & mask_of(table)) / ARC_SIZE];

    /* The last slot stays empty, to end the hook's probes. */
    for (; arc < end_of(table) - 1; arc++) {
        uintptr_t found = arc->caller;
        if (!found) {
            if (table->used >= limit)
                return false;
            if (!atomic_compare_exchange_strong(&arc->caller, &found, caller))
                continue;
            arc->callee = callee;
            table->used++;
            atomic_store_explicit(&table->has_kind[kind_of(caller)], true, memory_order_relaxed);
        } else if (found != caller || arc->callee != callee) {
            continue;
        }
        arc->count++;
        return true;
    }
    return false;
}

IN_HOOK static void unmap(struct arc_table *table)
{
    bytes_in_all -= table->bytes;
    sys_unmap(table, table->bytes);
}

/* False if the thread must make do with the table that it has. */
IN_HOOK static bool grow(struct thread *thread, struct arc_table *full)
{
    size_t slot_count = full ? full->slot_count * GROWTH : FIRST_SLOTS;
    size_t bytes = slot_count * ARC_SIZE + SPILL_BYTES;
    if (slot_count > MOST_SLOTS || bytes_in_all + bytes > most_bytes_in_all)
        return false;
    struct arc_table *table = sys_map(bytes);
    if (!table)
        return false;
    bytes_in_all += bytes;
    table->older = full;
    table->bytes = bytes;
    table->slot_count = slot_count;
    if (!atomic_compare_exchange_strong(&arcs_of(thread)->newest, &full, table))
        unmap(table); /* A signal handler grew it first. */
    return true;
}

/* The hook reads the mask before the slots, so any mix that it can see stays inside a table. */
IN_HOOK static void point_hook_at(const struct thread *thread)
{
    if (arc_cursor.slots == arcs_of(thread)->newest->slots)
        return;
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    arc_cursor.slots = arcs_of(thread)->newest->slots;
    arc_cursor.mask = mask_of(arcs_of(thread)->newest);
    sys_signal_mask(signals);
}

/* A probe is a mispredicted branch, so a table is kept sparse while that takes little memory. */
IN_HOOK static size_t usual_limit(const struct arc_table *table)
{
    size_t slots = table->slot_count;
    return slots / (slots <= SPARSE_SLOTS ? 8 : slots <= SPARSE_SLOTS * GROWTH ? 4 : 2);
}

IN_HOOK static bool count_for(struct thread *thread, uintptr_t caller, uintptr_t callee)
{
    for (;;) {
        struct arc_table *table = arcs_of(thread)->newest;
        if (table && count_in(table, caller, callee, usual_limit(table)))
            return true;
        if (!grow(thread, table))
            return table && count_in(table, caller, callee, table->slot_count / 4 * 3);
    }
}

IN_HOOK void arc_table_miss(uintptr_t caller, uintptr_t callee)
{
    struct thread *thread = thread_current();
    caller = caller ? caller : ARC_UNKNOWN_CALLER;
    if (thread && count_for(thread, caller, callee))
        point_hook_at(thread);
    else
        arcs_lost++;
}

/* Both ends are return addresses, and a call can be the last instruction of its function. */
static void harvest_table(struct thread *thread, struct arc_table *table, enum arc_kind kind,
                          arc_taker *take)
{
    for (struct arc *arc = table->slots, *end = end_of(table); arc < end; arc++) {
        uint64_t count = atomic_load_explicit(&arc->count, memory_order_acquire);
        if (count == arc->collected || kind_of(arc->caller) != kind)
            continue;
        take(thread, arc->caller - 1, arc->callee - 1, count - arc->collected);
        arc->collected = count;
    }
}

void arc_tables_harvest(enum arc_kind kind, arc_taker *take)
{
    THREADS_EACH (thread) {
        const struct thread_account *account = &thread->account;
        if (!account->observed || !account->may_have_run)
            continue;
        for (struct arc_table *table = arcs_of(thread)->newest; table; table = table->older)
            if (table->has_kind[kind])
                harvest_table(thread, table, kind, take);
    }
}

static void free_chain(struct arc_table *table)
{
    while (table) {
        struct arc_table *older = table->older;
        unmap(table);
        table = older;
    }
}

void arc_tables_recycle(struct thread *thread)
{
    struct arc_table *table = arcs_of(thread)->newest;
    if (table && !table->older) {
        bytes_zero((void *)&table->used, table->bytes - offsetof(struct arc_table, used));
    } else {
        free_chain(table);
        arcs_of(thread)->newest = NULL;
    }
}

void arc_tables_free_inherited(struct thread *thread)
{
    /* The parent's sender may have been freeing the tables of one that it had found gone. */
    if (!thread->account.gone)
        free_chain(arcs_of(thread)->newest);
}

void arc_tables_leave(void)
{
    arc_cursor.mask = 0;
    arc_cursor.slots = NULL;
}
