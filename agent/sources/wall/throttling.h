/* Notices that a cgroup's CPU quota is holding the process back. Only the sender uses this. */
#ifndef AGENT_SOURCES_WALL_THROTTLING_H
#define AGENT_SOURCES_WALL_THROTTLING_H

#include "agent/base/sys.h"

/* For when threads have been waiting for a CPU. Adds a note to the batch if the process's cgroup,
 * or one above it, has been throttled since a recent call. */
void throttling_check(int64_t now);

#endif
