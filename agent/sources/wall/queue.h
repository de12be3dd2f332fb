/* How long each thread waited for a CPU, from the kernel's scheduler statistics. It is read whether
 * or not wall time is on. Only the sender uses this. */
#ifndef AGENT_SOURCES_WALL_QUEUE_H
#define AGENT_SOURCES_WALL_QUEUE_H

#include "agent/sources/source.h"

/* It must come before wall_source. */
extern const struct source queue_source;

/* What this harvest found, since the reading before. */
int64_t queue_found_ns(const struct thread *thread);

/* False if the thread's statistics have never been read. */
bool queue_is_known(const struct thread *thread);

#endif
