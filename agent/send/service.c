/* The sender's loop. */
#include "agent/send/service.h"

#include <stdatomic.h>
#include <sys/signalfd.h>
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
#include "agent/send/link.h"
#include "agent/send/requests.h"
#include "agent/settings.h"

enum {
    TICK_NS = 250 * NS_PER_MS,
    IDLE_TICKS = 20, /* the clocks can hide a few microseconds of work, so look now and then */
    BUSY_WAIT_NS = 5 * NS_PER_MS,
    BLIND_WAIT_NS = 20 * NS_PER_MS,
    FAREWELL_NS = 500 * NS_PER_MS,
};

_Atomic bool service_hurried;

static struct {
    int64_t next_tick;
    int64_t next_look;
    unsigned idle_ticks;
    bool alone;
    int exit_status;
} service;

void service_start(int64_t process_ns)
{
    bytes_zero(&service, sizeof service);
    service_hurried = false;
    link_start();
    batch_start(sys_now());
    ledger_start(process_ns);
    wall_begin();
    gmon_forget();
    actions_start();
}

bool service_is_over(void)
{
    return actions.detached;
}

static bool is_watching(void)
{
    return mode.wall && !mode.paused;
}

static void tick(int64_t now)
{
    bool host_has_run = ledger_host_has_run() || ++service.idle_ticks >= IDLE_TICKS;
    if (host_has_run || is_watching()) {
        threads_free_inherited();
        harvest(SETTLE_ROUTINE);
    }
    if (host_has_run) {
        service.idle_ticks = 0;
        if (!actions.unloading)
            counting_catch_up();
        service.alone = tasks_only_caller_remains(&service.exit_status);
    }
    batch_note_idle(now);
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
    if (now >= service.next_tick) {
        tick(now);
        service.next_tick = now + TICK_NS;
        service.next_look = now + WALL_INTERVAL_NS;
    } else if (hurried) {
        harvest(SETTLE_ROUTINE);
    } else if (is_watching() && now >= service.next_look) {
        wall_look();
        service.next_look = now + WALL_INTERVAL_NS;
    }
}

/* In a sandbox, or under a limit of no descriptors at all. */
static void sleep_without_poll(void)
{
    struct timespec briefly = {0, BLIND_WAIT_NS};
    if (sys_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &briefly, NULL) < 0 && !actions.detached)
        actions_detach("profiling stopped, since a sandbox leaves the agent no way to sleep");
}

static void wait_until(int64_t deadline, int wake_fd)
{
    struct pollfd events[] = {link_events(), {wake_fd, POLLIN, 0}};
    int64_t wait = GREATER(deadline - sys_now(), 0);
    struct timespec timeout = {wait / NS_PER_SECOND, wait % NS_PER_SECOND};
    if (sys_call(SYS_ppoll, events, LENGTH_OF(events), &timeout, NULL, 0) < 0) {
        sleep_without_poll();
        events[0].revents = POLLIN;
    }
    if (events[1].revents) {
        struct signalfd_siginfo signals[4];
        sys_call(SYS_read, wake_fd, signals, sizeof signals);
    }
    if (events[0].revents || actions.control_waits)
        link_read(actions_obey);
}

static void wait_for_work(int wake_fd, bool requests_wait)
{
    int64_t deadline =
        is_watching() ? LESSER(service.next_tick, service.next_look) : service.next_tick;
    if (requests_wait || actions.control_waits || wake_fd < 0)
        deadline = LESSER(deadline, sys_now() + BUSY_WAIT_NS);
    wait_until(deadline, wake_fd);
}

static void write_what_remains(void)
{
    int64_t deadline = sys_now() + FAREWELL_NS;
    link_connect(true);
    for (link_write(); link_is_up() && !link_is_drained() && sys_now() < deadline; link_write())
        wait_until(deadline, -1);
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
    modules_scan();
    if (*settings.complaint)
        batch_add_note(settings.complaint);
}

int service_run(int wake_fd)
{
    prepare(true);
    link_connect(true);
    if (is_watching())
        wall_look();
    service.next_tick = sys_now() + TICK_NS;
    actions.stopping = false;
    while (!actions.detached && !service.alone) {
        do_what_is_due();
        bool requests_wait = requests_serve();
        if (actions.stopping && !requests_wait)
            break;
        if (!actions.detached)
            wait_for_work(wake_fd, requests_wait);
    }
    if (service.alone)
        actions_cut(SETTLE_FINAL, WIRE_BATCH_EXIT);
    if (!actions.stopping)
        write_what_remains();
    close_everything();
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
            wait_until(LESSER(deadline, sys_now() + BUSY_WAIT_NS), -1);
        if (actions.detached)
            write_what_remains();
        close_everything();
    }
    requests_refuse_if_detached();
}
