/* The sender's loop. */
#include "agent/send/service.h"

#include <stdatomic.h>
#include <time.h>

#include "agent/collect/harvest.h"
#include "agent/collect/tasks.h"
#include "agent/collect/wall.h"
#include "agent/count/gmon.h"
#include "agent/count/switch.h"
#include "agent/mode.h"
#include "agent/modules/modules.h"
#include "agent/send/actions.h"
#include "agent/send/backlog.h"
#include "agent/send/dormancy.h"
#include "agent/send/link.h"
#include "agent/send/privilege_watch.h"
#include "agent/send/requests.h"
#include "agent/send/spool.h"
#include "agent/send/thread_status.h"
#include "agent/settings.h"

enum {
    TICK_NS = 250 * NS_PER_MS,
    IDLE_TICK_NS = 400 * NS_PER_MS, /* SIGKILL must still lose under half a second */
    IDLE_TICKS = 20, /* the clocks can hide a few microseconds of work, so look now and then */
    QUIET_TICKS = 2, /* before it lies dormant */
    BUSY_WAIT_NS = 5 * NS_PER_MS,
    BLIND_WAIT_NS = 20 * NS_PER_MS,
    FAREWELL_NS = 500 * NS_PER_MS,
};

/* By now a forked child has outweighed the cost of holding its own files. */
static const int64_t inherited_modules_ns = 5 * (int64_t)NS_PER_SECOND;

_Atomic bool service_hurried;

static struct {
    int64_t started_ns;
    int64_t last_tick;
    int64_t next_tick;
    unsigned idle_ticks;  /* since the last harvest that was not for wall time */
    unsigned quiet_ticks; /* since the host last ran */
    bool may_be_alone;    /* the host has run since that was last checked */
    bool doubts_privileges;
    bool alone;
    int exit_status;
} service;

void service_start(int64_t process_ns)
{
    bytes_zero(&service, sizeof service);
    service.started_ns = sys_now();
    service_hurried = dormancy_is_on = false;
    link_start();
    batch_start(service.started_ns);
    ledger_start(process_ns);
    wall_begin();
    gmon_forget();
    thread_status_forget();
    actions_start();
}

bool service_is_over(void)
{
    return actions.detached;
}

/* Reading /proc is a third of a tick's work, so it waits while a thread is plainly at work. */
static void check_if_alone(bool host_has_run)
{
    service.may_be_alone |= host_has_run;
    if (!service.may_be_alone)
        return;
    THREADS_EACH (thread)
        if (host_has_run && thread->state == THREAD_RUNNING && thread->account.ran)
            return;
    service.alone = tasks_only_caller_remains(&service.exit_status);
    service.may_be_alone = false;
}

static void tick(int64_t now)
{
    service.quiet_ticks = ledger_host_has_run() ? 0 : service.quiet_ticks + 1;
    service.last_tick = now;
    if (!service.quiet_ticks)
        ledger_mark();
    bool host_has_run = !service.quiet_ticks || ++service.idle_ticks >= IDLE_TICKS;
    if (host_has_run || mode_takes_wall_time()) {
        threads_free_inherited();
        harvest(SETTLE_ROUTINE);
    }
    if (host_has_run) {
        service.idle_ticks = 0;
        if (!actions.unloading)
            counting_catch_up();
    }
    check_if_alone(host_has_run);
    if (host_has_run || service.doubts_privileges)
        service.doubts_privileges = !privilege_watch_look();
    if (actions.detached)
        return;
    batch_note_idle(now);
    if (!link_is_up() || (host_has_run && now - service.started_ns > inherited_modules_ns))
        modules_open_inherited();
    link_connect(false);
    if (!batch_is_empty() && backlog_has_room())
        batch_seal();
}

static void do_what_is_due(void)
{
    int64_t now = sys_now();
    if (now >= IMAGINED_TIME) {
        actions_detach(NULL);
        return;
    }
    bool hurried = atomic_exchange(&service_hurried, false);
    if (mode_takes_wall_time() && now >= wall_next_look())
        wall_look();
    if (now >= service.next_tick) {
        tick(now);
        bool is_idle = service.idle_ticks && link_is_drained() && !mode_takes_wall_time();
        service.next_tick = now + (is_idle ? IDLE_TICK_NS : TICK_NS);
    } else if (hurried) {
        harvest(SETTLE_ROUTINE);
    }
}

/* In a sandbox, or under a limit of no descriptors at all. */
static void sleep_blindly(void)
{
    struct timespec briefly = {0, BLIND_WAIT_NS};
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
        sleep_blindly();
    link_read(actions_obey);
}

static int64_t plan_sleep(int64_t now, bool is_busy)
{
    bool is_quiet = !is_busy && service.quiet_ticks >= QUIET_TICKS && !service.doubts_privileges;
    if (is_quiet && dormancy_begin())
        return service.next_tick = service.last_tick + dormancy_limit_ns();
    service.next_tick = LESSER(service.next_tick, service.last_tick + IDLE_TICK_NS);
    int64_t deadline =
        mode_takes_wall_time() ? LESSER(service.next_tick, wall_next_look()) : service.next_tick;
    return is_busy ? LESSER(deadline, now + BUSY_WAIT_NS) : deadline;
}

static void wait_for_work(bool requests_wait)
{
    int64_t now = sys_now();
    uint64_t signals = UINT64_C(1) << (WAKE_SIGNAL - 1);
    struct timespec timeout = time_until(plan_sleep(now, requests_wait || actions.control_waits));
    long result = sys_call(SYS_rt_sigtimedwait, &signals, NULL, &timeout, sizeof signals);
    if (result < 0 && result != -EAGAIN && result != -EINTR)
        sleep_blindly();
    if (dormancy_is_on)
        dormancy_end(now);
    link_read(actions_obey);
}

static void write_what_remains(void)
{
    int64_t deadline = sys_now() + FAREWELL_NS;
    link_connect(true);
    if (spool_is_in_use())
        deadline = 0;
    for (link_write(); link_is_up() && !link_is_drained() && sys_now() < deadline; link_write())
        wait_for_daemon(deadline);
    if (!link_is_drained())
        spool_leave_backlog();
}

static void close_everything(void)
{
    link_close();
    MODULES_EACH (module)
        module_close(module);
    THREADS_EACH (thread)
        wall_close(thread);
}

static void prepare(bool is_sender)
{
    ledger_set_sender(is_sender);
    link_set_signal(is_sender ? WAKE_SIGNAL : 0);
    if (!modules_are_inherited())
        modules_scan();
    if (*settings.complaint)
        batch_add_note(settings.complaint);
}

int service_run(void)
{
    privilege_watch_begin(!modules_are_inherited());
    prepare(true);
    link_connect(true);
    if (mode_takes_wall_time())
        wall_look();
    service.last_tick = sys_now();
    service.next_tick = service.last_tick + TICK_NS;
    service.quiet_ticks = 0;
    actions.stopping = false;
    while (!actions.detached && !service.alone) {
        do_what_is_due();
        bool requests_wait = requests_serve();
        if (actions.stopping && !requests_wait)
            break;
        if (!actions.detached)
            wait_for_work(requests_wait);
    }
    if (service.alone)
        actions_cut(SETTLE_FINAL, WIRE_BATCH_EXIT);
    if (!actions.stopping)
        write_what_remains();
    close_everything();
    privilege_watch_end();
    requests_refuse_if_detached();
    return service.exit_status;
}

void service_stand_in(struct request *request, int64_t deadline)
{
    if (!actions.detached) {
        prepare(false);
        batch_add_note("the agent could not start its thread, so this process reports only when it "
                       "exits, execs or flushes");
        while (requests_serve() && !mailbox_wait(request, 0) && sys_now() < deadline)
            wait_for_daemon(LESSER(deadline, sys_now() + BUSY_WAIT_NS));
        if (actions.detached)
            write_what_remains();
        close_everything();
    }
    requests_refuse_if_detached();
}
