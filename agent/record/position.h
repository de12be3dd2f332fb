/* Where a blocked thread stands, as /proc/self/task/TID/syscall tells. Only the sender uses this.
 */
#ifndef AGENT_RECORD_POSITION_H
#define AGENT_RECORD_POSITION_H

#include "agent/record/thread.h"

/* Returns 1 with the two filled in, 0 if the thread is running, or -errno. */
int position_read(const struct thread *thread, uintptr_t *sp, uintptr_t *pc);

/* The file is held open until this, because it cannot be opened after a change of uid. */
void position_close(const struct thread *thread);

#endif
