/* Decides when the sender may stop ticking, and accounts for that time. Runs in the sender. */
#include "agent/send/dormancy.h"

#include "agent/collect/ledger.h"
#include "agent/collect/wall.h"
#include "agent/mode.h"
#include "agent/send/backlog.h"
#include "agent/send/link.h"

enum { WATCH_INTERVAL_NS = 250 * NS_PER_MS, LIMIT_SECONDS = 30, WALL_LIMIT_SECONDS = 10 };

_Atomic bool dormancy_is_on;

static int64_t watch_interval_ns(void)
{
    return mode_takes_wall_time() ? WALL_INTERVAL_NS : WATCH_INTERVAL_NS;
}

static bool every_position_is_known(void)
{
    THREADS_EACH (thread) {
        const struct thread_account *account = &thread->account;
        if (thread->state == THREAD_RUNNING &&
            (!account->blocked_depth || account->watched_cpu_ns != account->times.cpu_ns))
            return false;
    }
    return true;
}

bool dormancy_begin(void)
{
    if (!batch_is_empty() || ledger_host_has_run() ||
        (mode_takes_wall_time() && !every_position_is_known()))
        return false;
    dormancy_is_on = true;
    dormancy_is_on = link_ask_to_be_woken(watch_interval_ns()) && !ledger_host_has_run();
    return dormancy_is_on;
}

/* The daemon may be stopped, or have missed work that was done just as the sender fell asleep.
 * Wall time grows meanwhile, and SIGKILL would lose it. */
int64_t dormancy_limit_ns(void)
{
    return (mode_takes_wall_time() ? WALL_LIMIT_SECONDS : LIMIT_SECONDS) * (int64_t)NS_PER_SECOND;
}

void dormancy_end(int64_t began_ns)
{
    dormancy_is_on = false;
    int64_t now = sys_now();
    bool host_has_run = ledger_host_has_run();
    int64_t idle_until = host_has_run ? GREATER(began_ns, now - watch_interval_ns()) : now;
    if (!mode_takes_wall_time()) {
        batch_note_idle(idle_until);
        return;
    }
    wall_extend(idle_until);

    /* A batch is spread evenly over its interval, so the new work must not share this one. */
    if (host_has_run && backlog_has_room()) {
        THREADS_EACH (thread)
            wall_report(thread, false);
        batch_seal();
    }
}
