/* Adds arcs to a thread's table, and grows it. Runs in the hook; the sender frees tables. */
#include "agent/count/arc_table.h"

#include <stdatomic.h>

#include "agent/sample/thread.h"

#define QUOTE(word) #word
#define SECTION_NAMED(name) __attribute__((section(QUOTE(name))))
#define IN_HOOK SECTION_NAMED(HOOK_SECTION)

enum {
    FIRST_SLOTS = 256,
    MOST_SLOTS = 1 << 22,
    SPARSE_SLOTS = 1 << 14,
    GROWTH = 4,
    SPILL_BYTES = 4096,
};
static const size_t most_bytes_in_all = (size_t)1 << 30;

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
_Atomic bool arcs_closed;
_Atomic uint64_t arcs_lost;
static _Atomic size_t bytes_in_all;

extern const char __start_gprof_agent_hook[] __attribute__((visibility("hidden")));
extern const char __stop_gprof_agent_hook[] __attribute__((visibility("hidden")));

bool is_hook_code(uintptr_t address)
{
    return address >= (uintptr_t)__start_gprof_agent_hook &&
           address < (uintptr_t)__stop_gprof_agent_hook;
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
    for (; arc < arc_table_end(table) - 1; arc++) {
        uintptr_t found = arc->caller;
        if (!found) {
            if (table->used >= limit)
                return false;
            if (!atomic_compare_exchange_strong(&arc->caller, &found, caller))
                continue;
            arc->callee = callee;
            table->used++;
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
    if (!atomic_compare_exchange_strong(&thread->arcs, &full, table))
        unmap(table); /* A signal handler grew it first. */
    return true;
}

/* The hook reads the mask before the slots, so any mix that it can see stays inside a table. */
IN_HOOK static void point_hook_at(const struct thread *thread)
{
    if (arc_cursor.slots == thread->arcs->slots)
        return;
    uint64_t signals = sys_signal_mask(UINT64_MAX);
    arc_cursor.slots = thread->arcs->slots;
    arc_cursor.mask = mask_of(thread->arcs);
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
        struct arc_table *table = thread->arcs;
        if (table && count_in(table, caller, callee, usual_limit(table)))
            return true;
        if (!grow(thread, table))
            return table && count_in(table, caller, callee, table->slot_count / 4 * 3);
    }
}

IN_HOOK void arc_table_miss(uintptr_t caller, uintptr_t callee)
{
    struct thread *thread = thread_current();
    if (thread && count_for(thread, caller, callee))
        point_hook_at(thread);
    else
        arcs_lost++;
}

void arc_table_leave(void)
{
    arc_cursor.mask = 0;
    arc_cursor.slots = NULL;
}

void arc_table_free(struct arc_table *table)
{
    while (table) {
        struct arc_table *older = table->older;
        unmap(table);
        table = older;
    }
}

struct arc_table *arc_table_recycle(struct arc_table *table)
{
    if (!table || table->older) {
        arc_table_free(table);
        return NULL;
    }
    bytes_zero(table->slots, table->bytes - sizeof *table);
    table->used = 0;
    return table;
}
