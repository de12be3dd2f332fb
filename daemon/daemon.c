/* Starts the daemon's parts in order, and stops them in the order that loses nothing. */
#include "daemon/daemon.h"

#include <signal.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/control/pending.h"
#include "daemon/http/http_server.h"
#include "daemon/repair.h"

enum { FEWEST_WORKERS = 2, MOST_WORKERS = 4 };

bool daemon_serves(const struct daemon *daemon, uid_t uid)
{
    return daemon->settings->system || uid == geteuid() || uid == 0;
}

void daemon_stop(struct daemon *daemon)
{
    daemon->is_stopping = true;
    event_base_loopbreak(daemon->base);
}

void daemon_fail(struct daemon *daemon, const struct error *error)
{
    if (!daemon->failure.code[0])
        daemon->failure = *error;
    daemon_stop(daemon);
}

static void on_signal(evutil_socket_t signal, short what, void *context)
{
    (void)what;
    if (signal == SIGHUP)
        log_line("ignoring SIGHUP: restart gprofd to change its settings, which loses nothing");
    else
        daemon_stop(context);
}

static void on_idle(void *context)
{
    struct daemon *daemon = context;
    listeners_drain(daemon);
    if (daemon->agents.count || daemon->clients.count || daemon->idle_timer.due_ns)
        return;
    log_line("leaving, since no agent or client has connected for a while");
    daemon_stop(daemon);
}

void daemon_connection_closed(struct daemon *daemon)
{
    if (daemon->settings->exit_when_idle_ns && !daemon->is_stopping && !daemon->agents.count &&
        !daemon->clients.count)
        timer_start(&daemon->idle_timer, daemon->settings->exit_when_idle_ns);
}

static bool open_loop(struct daemon *daemon, struct error *error)
{
    static const int signals[LENGTH_OF(daemon->signals)] = {SIGTERM, SIGINT, SIGHUP};
    struct event_config *config = event_config_new();
    /* "for" promises an exact stretch, which the coarse clock would cut short. */
    if (config && event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER |
                                                    EVENT_BASE_FLAG_NO_CACHE_TIME) == 0)
        daemon->base = event_base_new_with_config(config);
    if (config)
        event_config_free(config);
    for (size_t i = 0; i < LENGTH_OF(signals); i++) {
        daemon->signals[i] =
            daemon->base ? evsignal_new(daemon->base, signals[i], on_signal, daemon) : NULL;
        if (!daemon->signals[i] || event_add(daemon->signals[i], NULL) != 0)
            return error_set(error, ERROR_FAILED, "cannot start the event loop");
    }
    timer_init(&daemon->idle_timer, daemon->base, on_idle, daemon);
    return agents_init(&daemon->agents, daemon->base, error);
}

static bool start_workers(struct daemon *daemon, struct error *error)
{
    int64_t count = later(FEWEST_WORKERS, earlier(sysconf(_SC_NPROCESSORS_ONLN), MOST_WORKERS));
    daemon->workers = workers_start(daemon->base, (unsigned)count, error);
    daemon->quick_workers = daemon->workers ? workers_start(daemon->base, 1, error) : NULL;
    return daemon->quick_workers;
}

static bool start_http(struct daemon *daemon, struct error *error)
{
    const struct settings *settings = daemon->settings;
    if (settings->http)
        daemon->http = http_server_start(daemon->base, daemon, settings->http,
                                         settings->http_token_file, error);
    return daemon->http || !settings->http;
}

bool daemon_open(struct daemon *daemon, const struct settings *settings,
                 const struct activation *activation, struct error *error)
{
    daemon->settings = settings;
    daemon->started_ns = realtime_ns();
    daemon->state.lock = -1;
    TAILQ_INIT(&daemon->clients.all);
    if (!open_loop(daemon, error) || !listeners_claim(daemon, activation, error) ||
        !state_open(daemon, error) || !start_workers(daemon, error) || !start_http(daemon, error) ||
        !listeners_open(daemon, activation, error))
        return false;
    absences_open(&daemon->absences, daemon);
    spool_open(&daemon->spool, daemon);
    daemon_connection_closed(daemon);
    return true;
}

void daemon_run(struct daemon *daemon)
{
    log_line("listening in %s, with history in %s", daemon->settings->socket_dir,
             daemon->settings->state_dir);
    notifier_start(&daemon->notifier, daemon->base);
    watch_start(&daemon->watch, daemon->base, repair_check, daemon);
    while (!daemon->is_stopping && event_base_dispatch(daemon->base) == 0)
        continue;
    watch_stop(&daemon->watch);
    notifier_stop(&daemon->notifier, !daemon->store_is_damaged);
}

bool daemon_close(struct daemon *daemon, struct error *error)
{
    daemon->is_stopping = true;
    int64_t ended_ns = realtime_ns();
    http_server_stop(daemon->http);
    clients_stop(&daemon->clients);
    listeners_close(daemon);
    agents_free(&daemon->agents);
    if (!state_close(daemon, ended_ns, error) && !daemon->failure.code[0])
        daemon->failure = *error;
    workers_stop(daemon->workers);
    workers_stop(daemon->quick_workers);
    listeners_release(&daemon->listeners);

    requests_end_wait_for_exit(daemon);
    clients_free(&daemon->clients);
    users_free(&daemon->users);
    timer_stop(&daemon->idle_timer);
    for (size_t i = 0; i < LENGTH_OF(daemon->signals); i++)
        if (daemon->signals[i])
            event_free(daemon->signals[i]);
    if (daemon->base)
        event_base_free(daemon->base);
    *error = daemon->failure;
    return !error->code[0];
}
