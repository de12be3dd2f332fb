/* Wall time, taken without waking anyone.
 *
 * A signal would make a blocked thread's system call fail with EINTR. Instead the kernel tells us
 * where each blocked thread stands, and a running thread's time is spread over its CPU samples. */
#ifndef AGENT_SOURCES_WALL_WALL_H
#define AGENT_SOURCES_WALL_WALL_H

#include "agent/sources/source.h"

extern const struct source wall_source;

#endif
