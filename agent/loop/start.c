/* Decides when a new program has its run's settings, and applies those of its launch. Runs in the
 * sender, but for start_expect. */
#include "agent/loop/start.h"

#include "agent/attach/attachment.h"
#include "agent/batch/batch.h"
#include "agent/link/link.h"
#include "agent/link/spool.h"
#include "agent/loop/actions.h"
#include "agent/loop/sources.h"
#include "agent/settings/run.h"
#include "agent/settings/settings.h"

/* A daemon that works answers about this soon, even if another process has given up on it. */
enum { SHORTEST_WAIT_NS = 2 * NS_PER_MS };

/* Finding the chosen functions in a large program takes the daemon a while, the first time. */
enum { FIRST_ACK_WAIT_NS = 400 * NS_PER_MS, HOLD_WAIT_NS = 2000 * NS_PER_MS };

static struct {
    int pid; /* 0 once started, and never a forked child's */
    bool is_held;
} start;

bool start_expect(void)
{
    start.pid = this_run.is_inherited || settings_need_launch() ? sys_pid() : 0;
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

bool start_is_held(void)
{
    return start.is_held;
}

static bool lacks_settings(void)
{
    return this_run.is_inherited && link_is_up() && (start.is_held || !link_has_receipt(0));
}

static bool is_worth_waiting(int64_t waited_ns)
{
    if (start.is_held)
        return waited_ns < HOLD_WAIT_NS;
    return waited_ns < SHORTEST_WAIT_NS || (waited_ns < FIRST_ACK_WAIT_NS && !spool_is_in_use());
}

static void give_up(void)
{
    batch_add_note("the daemon was slow to answer, so this program began as the run was launched, "
                   "and took any later settings late");
    if (link_has_receipt(0) || spool_is_in_use())
        return;
    /* A file in the spool tells later programs not to wait. */
    batch_seal();
    spool_leave_backlog();
}

bool start_finish(int64_t waited_ns)
{
    if (lacks_settings() && is_worth_waiting(waited_ns))
        return false;
    if (this_run.is_attached && !link_is_up()) {
        start.pid = 0;
        actions_detach(NULL); /* and gprofctl says why */
        return true;
    }
    if (this_run.follows_unseen_exec)
        batch_add_note("this program came from an exec that the agent could not see, so up to half "
                       "a second before it may be missing");
    SOURCES_CALL(launch, ());
    start.pid = 0;
    if (lacks_settings())
        give_up();
    if (settings[SETTING_PAUSED])
        batch_seal(); /* which is how the daemon learns of it */
    attach_point.state = ATTACH_RECORDING;
    return true;
}
