/* Watches the CPU clocks of idle processes, so that their agents need not wake to do it: one
 * wake-up here takes the place of one in each of them. Loop only. */
#ifndef DAEMON_AGENTS_IDLE_WATCH_H
#define DAEMON_AGENTS_IDLE_WATCH_H

#include <sys/queue.h>

#include "daemon/base/timer.h"
#include "wire.h"

struct agent;

LIST_HEAD(idle_list, agent);

struct idle_watch {
    struct idle_list settling; /* whose threads may not have gone to sleep yet */
    struct idle_list asleep;
    struct timer settle_timer, look_timer;
};

/* A part of each agent. */
struct idle_state {
    bool is_watched;
    int64_t cpu_ns;
    int64_t interval_ns;
    int64_t looked_ns;
    LIST_ENTRY(agent) link;
};

void idle_watch_init(struct idle_watch *watch, struct event_base *base);
void idle_watch_stop(struct idle_watch *watch);

/* Acknowledges the agent once its process has used any more CPU. */
void idle_watch_add(struct idle_watch *watch, struct agent *agent, const struct wire_idle *idle);

/* Does nothing to an agent that is not watched. */
void idle_watch_remove(struct agent *agent);

#endif
