/* Decides when a new program has its run's settings, and applies those of its launch. Runs in the
 * sender, but for start_expect. */
#include "agent/send/start.h"

#include "agent/count/switch.h"
#include "agent/mode.h"
#include "agent/send/batch.h"
#include "agent/send/link.h"
#include "agent/send/spool.h"
#include "agent/settings.h"

/* A daemon that works needs about this long to greet, even if another process has given up on it.
 */
enum { LEAST_PATIENCE_NS = 2 * NS_PER_MS };

/* Finding the chosen functions in a large program takes the daemon a while, the first time. */
enum { GREETING_PATIENCE_NS = 400 * NS_PER_MS, HOLD_PATIENCE_NS = 2000 * NS_PER_MS };

static struct {
    int pid; /* 0 once started, and never a forked child's */
    bool is_held;
    bool counts;
} start;

bool start_expect(void)
{
    start.counts = settings.count;
    start.pid = settings.inherited_run || settings.count ? sys_pid() : 0;
    return start.pid != 0;
}

bool start_is_pending(void)
{
    return start.pid && start.pid == sys_pid();
}

void start_hold(bool more_to_come)
{
    start.is_held = more_to_come;
}

void start_forgo_counting(void)
{
    start.counts = false;
}

static void count_everything(void)
{
    long result = counting_all();
    if (result == -ENOENT)
        batch_add_note("--count found no patchable function: build with the flags from "
                       "`pkg-config --variable=count_cflags gprof-agent`");
    else if (result == -EACCES || result == -EPERM)
        batch_add_note("--count did nothing, since the system forbids writing to code");
    else if (result < 0)
        batch_add_note("--count does not work on this CPU or kernel: build with -pg");
}

static bool lacks_settings(void)
{
    return settings.inherited_run && link_is_up() && (start.is_held || !link_has_receipt(0));
}

static bool is_worth_waiting(int64_t waited_ns)
{
    if (start.is_held)
        return waited_ns < HOLD_PATIENCE_NS;
    return waited_ns < LEAST_PATIENCE_NS ||
           (waited_ns < GREETING_PATIENCE_NS && !spool_is_in_use());
}

static void give_up(void)
{
    batch_add_note("the daemon was slow to answer, so this program began as the run was launched, "
                   "and took any later settings late");
    if (link_has_receipt(0) || spool_is_in_use())
        return;
    /* Which spares later programs the wait. */
    batch_seal();
    spool_leave_backlog();
}

bool start_finish(int64_t waited_ns)
{
    if (lacks_settings() && is_worth_waiting(waited_ns))
        return false;
    if (settings.follows_unseen_exec)
        batch_add_note("this program came from an exec that the agent could not see, so up to half "
                       "a second before it may be missing");
    if (start.counts)
        count_everything();
    start.pid = 0;
    if (lacks_settings())
        give_up();
    if (mode.paused)
        batch_seal(); /* which is how the daemon learns of it */
    return true;
}
