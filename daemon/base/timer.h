/* A one-shot timer on the event loop, which lives inside its owner and allocates nothing. */
#ifndef DAEMON_BASE_TIMER_H
#define DAEMON_BASE_TIMER_H

#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdbool.h>

#include "lib/base/clock.h"

/* A zeroed one may be stopped, and nothing else. */
struct timer {
    struct event event;
    void (*expired)(void *context);
    void *context;
    int64_t due_ns; /* monotonic; 0 while it is stopped */
};

void timer_init(struct timer *timer, struct event_base *base, void (*expired)(void *context),
                void *context);

/* Replaces any earlier setting. With no memory to wait, it expires at once. */
void timer_start(struct timer *timer, int64_t delay_ns);

/* As above, unless it is to expire sooner already. */
void timer_start_within(struct timer *timer, int64_t delay_ns);

void timer_stop(struct timer *timer);

#endif
