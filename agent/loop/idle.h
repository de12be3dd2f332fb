/* Ticks are all that an idle process costs, so the sender goes without them, and leaves the daemon
 * to notice when the host next runs. Only the sender's own thread calls these. */
#ifndef AGENT_LOOP_IDLE_H
#define AGENT_LOOP_IDLE_H

#include "agent/base/sys.h"

/* While this is set, a record must ask for a harvest. */
extern _Atomic bool idle_is_asleep;

/* When the sender starts, since its clock begins again. */
void idle_reset(void);

/* Whether the host has used any CPU since the last idle_mark. Cheap. */
void idle_mark(void);
bool idle_host_has_run(void);

/* Just before sleeping. Returns how long the sender may go without a tick, or 0 if it may not. */
int64_t idle_begin_sleep(void);

/* Just after waking: accounts for the time asleep. */
void idle_end_sleep(int64_t began_ns);

#endif
