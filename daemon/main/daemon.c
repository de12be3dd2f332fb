/* Starts the daemon's parts in order, and stops them in the order that loses nothing. */
#include "daemon/main/daemon.h"

#include <signal.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/commands/commands.h"
#include "daemon/http/http_server.h"
#include "daemon/main/repair.h"

enum { FEWEST_WORKERS = 2, MOST_WORKERS = 4 };

static void on_signal(evutil_socket_t signal, short what, void *context)
{
    (void)what;
    if (signal == SIGHUP)
        log_line("ignoring SIGHUP: restart gprofd to change its settings, which loses nothing");
    else
        loop_stop(context);
}

static void on_idle(void *context)
{
    struct daemon *daemon = context;
    listeners_drain(&daemon->listeners);
    if (daemon->connections.count || daemon->idle_timer.due_ns)
        return;
    log_line("leaving, since no agent or client has connected for a while");
    loop_stop(&daemon->loop);
}

void daemon_check_idle(void *context)
{
    struct daemon *daemon = context;
    if (daemon->settings->exit_when_idle_ns && !daemon->loop.is_stopping &&
        !daemon->connections.count)
        timer_start(&daemon->idle_timer, daemon->settings->exit_when_idle_ns);
}

static void accept_waiting_agents(void *context)
{
    struct daemon *daemon = context;
    listeners_drain(&daemon->listeners);
}

static int listen_for_run(void *context, int fd, int64_t run)
{
    struct daemon *daemon = context;
    return listeners_add_lent(&daemon->listeners, fd, run);
}

static bool open_loop(struct daemon *daemon, struct error *error)
{
    static const int signals[LENGTH_OF(daemon->signals)] = {SIGTERM, SIGINT, SIGHUP};
    struct event_config *config = event_config_new();
    /* "for" promises an exact stretch, which the coarse clock would cut short. */
    if (config && event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER |
                                                    EVENT_BASE_FLAG_NO_CACHE_TIME) == 0)
        daemon->loop.base = event_base_new_with_config(config);
    if (config)
        event_config_free(config);
    for (size_t i = 0; i < LENGTH_OF(signals); i++) {
        daemon->signals[i] = daemon->loop.base ? evsignal_new(daemon->loop.base, signals[i],
                                                              on_signal, &daemon->loop)
                                               : NULL;
        if (!daemon->signals[i] || event_add(daemon->signals[i], NULL) != 0)
            return error_set(error, ERROR_FAILED, "cannot start the event loop");
    }
    timer_init(&daemon->idle_timer, daemon->loop.base, on_idle, daemon);
    return true;
}

/* The parts that belong to the state directory are connected each time that it is opened. */
static void connect_parts(struct daemon *daemon)
{
    daemon->connections = (struct connections){.accept_waiting_agents = accept_waiting_agents,
                                               .listen_for_run = listen_for_run,
                                               .all_closed = daemon_check_idle,
                                               .context = daemon};
    daemon->agents = (struct agents){.runs = &daemon->runs, .connections = &daemon->connections};
    daemon->requests = (struct requests){.find_command = command_find,
                                         .agents = &daemon->agents,
                                         .archive = &daemon->archive,
                                         .spool = &daemon->spool};
    daemon->clients = (struct clients){
        .requests = &daemon->requests, .runs = &daemon->runs, .connections = &daemon->connections};
    TAILQ_INIT(&daemon->clients.all);
    daemon->listeners = (struct listeners){.loop = &daemon->loop,
                                           .settings = daemon->settings,
                                           .users = &daemon->users,
                                           .agents = &daemon->agents,
                                           .clients = &daemon->clients,
                                           .connections = &daemon->connections,
                                           .directories = &daemon->watch};
}

static bool start_workers(struct daemon *daemon, struct error *error)
{
    struct requests *requests = &daemon->requests;
    int64_t count = later(FEWEST_WORKERS, earlier(sysconf(_SC_NPROCESSORS_ONLN), MOST_WORKERS));
    requests->workers = workers_start(daemon->loop.base, (unsigned)count, error);
    requests->quick_workers = requests->workers ? workers_start(daemon->loop.base, 1, error) : NULL;
    daemon->agents.workers = requests->workers;
    return requests->quick_workers;
}

static bool start_http(struct daemon *daemon, struct error *error)
{
    const struct settings *settings = daemon->settings;
    if (settings->http)
        daemon->http = http_server_start(daemon->loop.base, &daemon->requests, settings->http,
                                         settings->http_token_file, error);
    return daemon->http || !settings->http;
}

bool daemon_open(struct daemon *daemon, const struct settings *settings,
                 const struct activation *activation, bool sets_store_aside, struct error *error)
{
    daemon->settings = settings;
    daemon->loop.started_ns = realtime_ns();
    daemon->state.lock = -1;
    if (!open_loop(daemon, error))
        return false;
    connect_parts(daemon);
    if (!agents_init(&daemon->agents, daemon->loop.base, error) ||
        !listeners_claim(&daemon->listeners, activation, error) ||
        !state_open(daemon, sets_store_aside, error) || !start_workers(daemon, error) ||
        !start_http(daemon, error) || !listeners_open(&daemon->listeners, activation, error))
        return false;
    absences_open(&daemon->absences, &daemon->runs);
    spool_open(&daemon->spool, &daemon->agents, &daemon->archive);
    daemon_check_idle(daemon);
    return true;
}

void daemon_run(struct daemon *daemon)
{
    log_line("listening in %s, with history in %s", daemon->settings->socket_dir,
             daemon->settings->state_dir);
    notifier_start(&daemon->notifier, daemon->loop.base);
    watch_start(&daemon->watch, daemon->loop.base, repair_check, daemon);
    while (!daemon->loop.is_stopping && event_base_dispatch(daemon->loop.base) == 0)
        continue;
    watch_stop(&daemon->watch);
    notifier_stop(&daemon->notifier, !daemon->archive.is_damaged);
}

bool daemon_close(struct daemon *daemon, struct error *error)
{
    daemon->loop.is_stopping = true;
    int64_t ended_ns = realtime_ns();
    http_server_stop(daemon->http);
    clients_stop(&daemon->clients);
    listeners_close(&daemon->listeners, daemon->archive.writer);
    agents_free(&daemon->agents);
    if (!state_close(daemon, ended_ns, error) && !daemon->loop.failure.code[0])
        daemon->loop.failure = *error;
    workers_stop(daemon->requests.workers);
    workers_stop(daemon->requests.quick_workers);
    listeners_release(&daemon->listeners);

    requests_end_wait_for_exit(&daemon->requests);
    clients_free(&daemon->clients);
    users_free(&daemon->users);
    timer_stop(&daemon->idle_timer);
    for (size_t i = 0; i < LENGTH_OF(daemon->signals); i++)
        if (daemon->signals[i])
            event_free(daemon->signals[i]);
    if (daemon->loop.base)
        event_base_free(daemon->loop.base);
    *error = daemon->loop.failure;
    return !error->code[0];
}
