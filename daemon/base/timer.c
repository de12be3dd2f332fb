/* One-shot timers, over libevent's. */
#include "daemon/base/timer.h"

static void on_event(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct timer *timer = context;
    timer->due_ns = 0;
    timer->expired(timer->context);
}

void timer_init(struct timer *timer, struct event_base *base, void (*expired)(void *context),
                void *context)
{
    *timer = (struct timer){.expired = expired, .context = context};
    event_assign(&timer->event, base, -1, 0, on_event, timer);
}

void timer_start(struct timer *timer, int64_t delay_ns)
{
    struct timeval delay = timeval_of(delay_ns);
    timer_stop(timer);
    timer->due_ns = monotonic_ns() + delay_ns;
    if (event_add(&timer->event, &delay) != 0)
        event_active(&timer->event, EV_TIMEOUT, 0);
}

void timer_start_within(struct timer *timer, int64_t delay_ns)
{
    if (!timer->due_ns || monotonic_ns() + delay_ns < timer->due_ns)
        timer_start(timer, delay_ns);
}

void timer_stop(struct timer *timer)
{
    if (timer->due_ns)
        event_del(&timer->event);
    timer->due_ns = 0;
}
