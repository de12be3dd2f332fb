/* The sender's loop. */
#include "agent/loop/loop.h"

#include <stdatomic.h>
#include <time.h>

#include "agent/attach/attachment.h"
#include "agent/batch/backlog.h"
#include "agent/gmon/gmon_out.h"
#include "agent/link/link.h"
#include "agent/link/spool.h"
#include "agent/loop/actions.h"
#include "agent/loop/catch_up.h"
#include "agent/loop/harvest.h"
#include "agent/loop/idle.h"
#include "agent/loop/requests.h"
#include "agent/loop/sources.h"
#include "agent/modules/modules.h"
#include "agent/privileges/privilege_watch.h"
#include "agent/privileges/thread_status.h"
#include "agent/record/tasks.h"
#include "agent/settings/run.h"
#include "agent/settings/settings.h"

enum {
    TICK_NS = 250 * NS_PER_MS,
    IDLE_TICK_NS = 400 * NS_PER_MS, /* SIGKILL must still lose under half a second */
    IDLE_TICKS = 20, /* the clocks can hide a few microseconds of work, so look now and then */
    QUIET_TICKS = 2, /* before it may sleep without them */
    BUSY_WAIT_NS = 5 * NS_PER_MS,
    FALLBACK_SLEEP_NS = 20 * NS_PER_MS,
    FINAL_WRITE_LIMIT_NS = 500 * NS_PER_MS,
};

/* By now a forked child has outweighed the cost of holding its own files. */
static const int64_t inherited_modules_ns = 5 * (int64_t)NS_PER_SECOND;

_Atomic bool loop_harvest_requested;

static struct {
    int64_t started_ns;
    int64_t last_tick;
    int64_t next_tick;
    unsigned idle_ticks;  /* since the last harvest that was for the host's work */
    unsigned quiet_ticks; /* since the host last ran */
    bool may_be_alone;    /* the host has run since that was last checked */
    bool alone;
    int exit_status;
} loop;

bool loop_start_stream(int64_t process_ns)
{
    bytes_zero(&loop, sizeof loop);
    bytes_zero(&actions, sizeof actions);
    loop.started_ns = sys_now();
    loop_harvest_requested = idle_is_asleep = false;
    link_start();
    batch_start(loop.started_ns);
    gmon_forget();
    thread_status_forget();
    return sources_start(process_ns);
}

bool loop_has_detached(void)
{
    return actions.detached;
}

bool loop_is_leaving(void)
{
    return actions.is_leaving;
}

/* Reading /proc is a third of a tick's work, so it waits while a thread is plainly at work. */
static void check_if_alone(bool host_has_run)
{
    loop.may_be_alone |= host_has_run;
    if (!loop.may_be_alone)
        return;
    THREADS_EACH (thread)
        if (host_has_run && thread->state == THREAD_RUNNING && thread->account.used_ns)
            return;
    loop.alone = tasks_only_caller_remains(&loop.exit_status);
    loop.may_be_alone = false;
}

static void tick(int64_t now)
{
    loop.quiet_ticks = idle_host_has_run() ? 0 : loop.quiet_ticks + 1;
    loop.last_tick = now;
    if (!loop.quiet_ticks)
        idle_mark();
    bool host_has_run = !loop.quiet_ticks || ++loop.idle_ticks >= IDLE_TICKS;
    if (host_has_run || sources_next_look() != NO_LOOK) {
        threads_free_inherited(sources_thread_unmapped);
        harvest(HARVEST_ROUTINE);
    }
    if (host_has_run) {
        loop.idle_ticks = 0;
        SOURCES_CALL(tick, ());
    }
    check_if_alone(host_has_run);
    const char *failure =
        host_has_run || privilege_watch_is_unsure() ? privilege_watch_look() : NULL;
    if (failure) {
        actions_detach(failure);
        return;
    }
    batch_note_idle(now);
    if (!link_is_up() || (host_has_run && now - loop.started_ns > inherited_modules_ns))
        modules_open_inherited();
    if (link_connect(attachment.has_lent_socket) == -ECONNREFUSED && attachment.has_lent_socket) {
        actions_detach(NULL);
        return;
    }
    if (!batch_is_empty() && backlog_has_room())
        batch_seal();
}

static void do_what_is_due(void)
{
    int64_t now = sys_now();
    bool time_is_up = now >= attachment_deadline() && !actions_should_wait_for_dlclose();
    if (time_is_up || now >= FALLBACK_TIME) {
        actions_detach(NULL);
        return;
    }
    bool requested = atomic_exchange(&loop_harvest_requested, false);
    sources_look_if_due(now);
    if (now >= loop.next_tick) {
        tick(now);
        bool is_idle = loop.idle_ticks && link_is_drained() && sources_next_look() == NO_LOOK;
        loop.next_tick = now + (is_idle ? IDLE_TICK_NS : TICK_NS);
    } else if (requested) {
        harvest(HARVEST_ROUTINE);
    }
}

/* In a sandbox, or under a limit of no descriptors at all. */
static void sleep_by_fallback(void)
{
    struct timespec briefly = {0, FALLBACK_SLEEP_NS};
    if (sys_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &briefly, NULL) < 0 && !actions.detached)
        actions_detach("profiling stopped, since a sandbox leaves the agent no way to sleep");
}

static struct timespec time_until(int64_t deadline)
{
    int64_t wait = GREATER(deadline - sys_now(), 0);
    return (struct timespec){wait / NS_PER_SECOND, wait % NS_PER_SECOND};
}

static void wait_for_daemon(int64_t deadline)
{
    struct pollfd events = link_events();
    struct timespec timeout = time_until(deadline);
    if (sys_call(SYS_ppoll, &events, 1, &timeout, NULL, 0) < 0)
        sleep_by_fallback();
    link_read(actions_take_order);
}

static int64_t plan_sleep(int64_t now, bool is_busy)
{
    bool is_quiet = !is_busy && loop.quiet_ticks >= QUIET_TICKS && !privilege_watch_is_unsure();
    int64_t longest_ns = is_quiet ? idle_begin_sleep() : 0;
    if (longest_ns)
        return loop.next_tick = loop.last_tick + longest_ns;
    loop.next_tick = LESSER(loop.next_tick, loop.last_tick + IDLE_TICK_NS);
    int64_t next_look = sources_next_look(), deadline = LESSER(loop.next_tick, next_look);
    return is_busy ? LESSER(deadline, now + BUSY_WAIT_NS) : deadline;
}

static void wait_for_work(bool requests_wait)
{
    int64_t now = sys_now();
    uint64_t signals = UINT64_C(1) << (WAKE_SIGNAL - 1);
    int64_t planned = plan_sleep(now, requests_wait || actions.order_waits);
    int64_t leaving = GREATER(attachment_deadline(), now + BUSY_WAIT_NS);
    struct timespec timeout = time_until(LESSER(planned, leaving));
    long result = sys_call(SYS_rt_sigtimedwait, &signals, NULL, &timeout, sizeof signals);
    if (result < 0 && result != -EAGAIN && result != -EINTR)
        sleep_by_fallback();
    if (idle_is_asleep)
        idle_end_sleep(now);
    link_read(actions_take_order);
}

static void write_what_remains(void)
{
    int64_t deadline = sys_now() + FINAL_WRITE_LIMIT_NS;
    link_connect(true);
    if (spool_is_in_use())
        deadline = 0;
    for (link_write(); link_is_up() && !link_is_drained() && sys_now() < deadline; link_write())
        wait_for_daemon(deadline);
    if (!link_is_drained())
        spool_leave_backlog();
}

static void finish(void)
{
    link_close();
    MODULES_EACH (module)
        module_close(module);
    SOURCES_CALL(sender_end, ());
    if (actions.detached) {
        link_free();
        batch_free();
        gmon_free();
        attachment_end();
    }
}

static void prepare(bool is_own_thread)
{
    link_set_signal(is_own_thread ? WAKE_SIGNAL : 0);
    if (!modules_are_inherited())
        modules_scan();
    if (*settings_warning)
        batch_add_note(settings_warning);
    if (is_own_thread)
        link_connect(true);
    SOURCES_CALL(sender_start, (is_own_thread));
}

int loop_run(void)
{
    attachment_wait_for_borrowed_thread();
    privilege_watch_begin(!modules_are_inherited());
    prepare(true);
    catch_up_with_host();
    idle_reset();
    loop.last_tick = sys_now();
    loop.next_tick = loop.last_tick + TICK_NS;
    loop.quiet_ticks = 0;
    actions.stopping = false;
    while (!actions.detached && !loop.alone) {
        do_what_is_due();
        bool requests_wait = requests_serve();
        if (actions.stopping && !requests_wait)
            break;
        if (!actions.detached)
            wait_for_work(requests_wait);
    }
    if (loop.alone)
        actions_end_batch(HARVEST_FINAL, WIRE_BATCH_EXIT);
    if (!actions.stopping)
        write_what_remains();
    finish();
    privilege_watch_end();
    requests_refuse_if_detached();
    return loop.exit_status;
}

void loop_serve_inline(struct request *request, int64_t deadline)
{
    if (!actions.detached) {
        prepare(false);
        batch_add_note("the agent could not start its thread, so this process reports only when it "
                       "exits, execs or flushes");
        while (requests_serve() && !mailbox_wait(request, 0) && sys_now() < deadline)
            wait_for_daemon(LESSER(deadline, sys_now() + BUSY_WAIT_NS));
        if (actions.detached)
            write_what_remains();
        finish();
    }
    requests_refuse_if_detached();
}
