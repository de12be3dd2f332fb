/* What the agent is recording now. The sender changes it, and a forked child inherits it. */
#ifndef AGENT_MODE_H
#define AGENT_MODE_H

#include "agent/base/sys.h"
#include "wire.h"

struct mode {
    uint32_t rate_hz;
    _Atomic bool paused;
    bool wall;
    bool counting; /* patchable entries are switched on */
};

extern struct mode mode;

static inline uint32_t mode_flags(void)
{
    return (mode.paused ? WIRE_BATCH_PAUSED : 0) | (mode.wall ? WIRE_BATCH_WALL : 0) |
           (mode.counting ? WIRE_BATCH_COUNTING : 0);
}

static inline bool mode_takes_wall_time(void)
{
    return mode.wall && !mode.paused;
}

static inline int64_t mode_period_ns(void)
{
    return NS_PER_SECOND / mode.rate_hz;
}

#endif
