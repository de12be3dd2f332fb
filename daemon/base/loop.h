/* The event loop, and the ways to end it. Only its own thread may call. */
#ifndef DAEMON_BASE_LOOP_H
#define DAEMON_BASE_LOOP_H

#include <event2/event.h>
#include <stdint.h>

#include "lib/base/error.h"

struct loop {
    struct event_base *base;
    int64_t started_ns; /* since the epoch */
    bool is_stopping;
    struct error failure; /* what the daemon exits with; the code is "" if none */
};

static inline void loop_stop(struct loop *loop)
{
    loop->is_stopping = true;
    event_base_loopbreak(loop->base);
}

static inline void loop_fail(struct loop *loop, const struct error *error)
{
    if (!loop->failure.code[0])
        loop->failure = *error;
    loop_stop(loop);
}

#endif
