/* Decides when the sender may stop ticking, and accounts for that time. Runs in the sender. */
#include "agent/loop/idle.h"

#include <time.h>

#include "agent/batch/backlog.h"
#include "agent/link/link.h"
#include "agent/loop/sources.h"

/* A sleep is limited because the daemon may be stopped, or have missed work that was done just as
 * the sender fell asleep. */
static const struct sleep_limits usual_limits = {250 * (int64_t)NS_PER_MS,
                                                 30 * (int64_t)NS_PER_SECOND};

_Atomic bool idle_is_asleep;
static struct sleep_limits limits;
static int64_t most_host_ns; /* the most CPU that the host can have used by the last mark */

void idle_reset(void)
{
    most_host_ns = 0;
}

/* Here and in the next, the order of the readings keeps the sender's own time out. */
void idle_mark(void)
{
    int64_t sender_ns = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    most_host_ns = sys_clock(CLOCK_PROCESS_CPUTIME_ID) - sender_ns;
}

bool idle_host_has_run(void)
{
    int64_t process_ns = sys_clock(CLOCK_PROCESS_CPUTIME_ID);
    return process_ns - sys_clock(CLOCK_THREAD_CPUTIME_ID) > most_host_ns;
}

int64_t idle_begin_sleep(void)
{
    limits = usual_limits;
    if (!batch_is_empty() || idle_host_has_run() || !sources_may_sleep(&limits))
        return 0;
    idle_is_asleep = true;
    idle_is_asleep = link_ask_to_be_woken(limits.watch_interval_ns) && !idle_host_has_run();
    return idle_is_asleep ? limits.longest_ns : 0;
}

void idle_end_sleep(int64_t began_ns)
{
    idle_is_asleep = false;
    int64_t now = sys_now();
    bool host_has_run = idle_host_has_run(), measures_idle_time = sources_next_look() != NO_LOOK;
    int64_t idle_until = host_has_run ? GREATER(began_ns, now - limits.watch_interval_ns) : now;

    /* A batch is spread evenly over its interval, so the new work must not share this one. */
    bool batch_ends = measures_idle_time && host_has_run && backlog_has_room();
    SOURCES_CALL(after_sleep, (idle_until, batch_ends));
    if (batch_ends)
        batch_seal();
    else if (!measures_idle_time)
        batch_note_idle(idle_until);
}
