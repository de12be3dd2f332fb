/* A thread's call counts. Only that thread writes them, and the sender reads them from outside. */
#ifndef AGENT_COUNT_ARC_TABLE_H
#define AGENT_COUNT_ARC_TABLE_H

#include "agent/base/sys.h"
#include "agent/count/arc_layout.h"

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
    struct arc slots[];
};

/* Set once nobody will read new arcs. */
extern _Atomic bool arcs_closed;

/* Calls that found no room, since the sender last took this figure. */
extern _Atomic uint64_t arcs_lost;

/* The hook's miss path. It may be re-entered from a signal handler. */
void arc_table_miss(uintptr_t caller, uintptr_t callee);

/* Makes this thread's next call a miss. */
void arc_table_leave(void);

static inline struct arc *arc_table_end(struct arc_table *table)
{
    return (struct arc *)((char *)table + table->bytes);
}

/* Empties a chain whose thread is gone. Returns a small table for the next thread, or NULL. */
struct arc_table *arc_table_recycle(struct arc_table *table);
void arc_table_free(struct arc_table *table);

bool is_hook_code(uintptr_t address);

#endif
