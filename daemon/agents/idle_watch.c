/* Reads idle processes' clocks, and wakes the agents of those that have run. */
#include "daemon/agents/idle_watch.h"

#include "daemon/agents/agent.h"
#include "daemon/base/process.h"

#define SETTLE_NS MILLISECOND
/* What an agent may use between reading the clock and going to sleep. */
#define SETTLING_CPU_NS (MILLISECOND / 5)
#define SHORTEST_INTERVAL_NS (50 * MILLISECOND)
#define LONGEST_INTERVAL_NS SECOND

void idle_watch_remove(struct agent *agent)
{
    if (agent->idle.is_watched)
        LIST_REMOVE(agent, idle.link);
    agent->idle.is_watched = false;
}

static void move_to(struct idle_list *list, struct agent *agent)
{
    idle_watch_remove(agent);
    LIST_INSERT_HEAD(list, agent, idle.link);
    agent->idle.is_watched = true;
}

/* False if the agent was woken, as it also is when the clock cannot be read. */
static bool look_at(struct agent *agent, int64_t allowed_ns, int64_t now)
{
    int64_t cpu_ns = process_cpu_ns(agent->peer.pid), before_ns = agent->idle.cpu_ns;
    if (cpu_ns < before_ns || cpu_ns - before_ns > allowed_ns) {
        idle_watch_remove(agent);
        agent_acknowledge(agent);
        return false;
    }
    agent->idle.cpu_ns = cpu_ns;
    agent->idle.looked_ns = now;
    return true;
}

static void settle(void *context)
{
    struct idle_watch *watch = context;
    int64_t now = monotonic_ns();
    for (struct agent *agent; (agent = LIST_FIRST(&watch->settling));) {
        if (look_at(agent, SETTLING_CPU_NS, now)) {
            move_to(&watch->asleep, agent);
            timer_start_within(&watch->look_timer, agent->idle.interval_ns);
        }
    }
}

static void look(void *context)
{
    struct idle_watch *watch = context;
    int64_t now = monotonic_ns(), wait_ns = FOREVER;
    for (struct agent *agent = LIST_FIRST(&watch->asleep), *next; agent; agent = next) {
        const struct idle_state *idle = &agent->idle;
        next = LIST_NEXT(agent, idle.link);
        /* Those that are half due are read now too, so that one wake-up serves them all. */
        bool is_due = now - idle->looked_ns >= idle->interval_ns / 2;
        if (!is_due || look_at(agent, 0, now))
            wait_ns = earlier(wait_ns, idle->looked_ns + idle->interval_ns - now);
    }
    if (wait_ns != FOREVER)
        timer_start(&watch->look_timer, wait_ns);
}

void idle_watch_add(struct idle_watch *watch, struct agent *agent, const struct wire_idle *idle)
{
    agent->idle.cpu_ns = later(idle->cpu_ns, 0);
    agent->idle.interval_ns =
        earlier(later(idle->interval_ns, SHORTEST_INTERVAL_NS), LONGEST_INTERVAL_NS);
    move_to(&watch->settling, agent);
    timer_start_within(&watch->settle_timer, SETTLE_NS);
}

void idle_watch_init(struct idle_watch *watch, struct event_base *base)
{
    LIST_INIT(&watch->settling);
    LIST_INIT(&watch->asleep);
    timer_init(&watch->settle_timer, base, settle, watch);
    timer_init(&watch->look_timer, base, look, watch);
}

void idle_watch_stop(struct idle_watch *watch)
{
    timer_stop(&watch->settle_timer);
    timer_stop(&watch->look_timer);
}
