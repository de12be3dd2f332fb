/* Each thread's counts of calls and of basic blocks, which share one hook and one table. Only that
 * thread writes them, and the sender reads them from outside. */
#ifndef AGENT_SOURCES_COUNTS_ARC_TABLE_H
#define AGENT_SOURCES_COUNTS_ARC_TABLE_H

#include "agent/record/thread.h"
#include "agent/sources/counts/arc_layout.h"

/* Counts that found no room, since the sender last took this figure. */
extern _Atomic uint64_t arcs_lost;

/* The hook's miss path. It may be re-entered from a signal handler. */
void arc_table_miss(uintptr_t caller, uintptr_t callee);

enum arc_kind { ARC_OF_CALL, ARC_OF_BLOCK, ARC_KINDS };

/* Each address lies inside its call instruction. A block is a callee, and has no caller. */
typedef void arc_taker(struct thread *thread, uintptr_t caller, uintptr_t callee, uint64_t count);

/* Sender, in a harvest. Gives what each arc of that kind has gained since the last. */
void arc_tables_harvest(enum arc_kind kind, arc_taker *take);

/* Sender. Empties the tables of a thread that is gone, and keeps a small one for the next. */
void arc_tables_recycle(struct thread *thread);

/* Sender. Frees those of a record that was the parent's. */
void arc_tables_free_inherited(struct thread *thread);

/* Host thread, when it takes another record: its next count is a miss. */
void arc_tables_leave(void);

#endif
