/* The whole daemon: its parts, and starting and stopping them. All of it belongs to the event
 * loop's thread, unless a part's own header says otherwise. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include "daemon/agents/agent.h"
#include "daemon/base/watch.h"
#include "daemon/control/client.h"
#include "daemon/runs/absences.h"
#include "daemon/runs/archive.h"
#include "daemon/runs/run.h"
#include "daemon/settings.h"
#include "daemon/sockets/listeners.h"
#include "daemon/sockets/systemd.h"
#include "daemon/spool/spool.h"
#include "daemon/state.h"

struct daemon {
    const struct settings *settings;
    struct event_base *base;
    int64_t started_ns;

    struct state state;
    struct module_store *modules;
    struct archive archive;
    struct users users;
    struct runs runs;
    struct absences absences;

    struct workers *workers;
    struct workers *quick_workers; /* for what must not wait behind a large profile */

    struct listeners listeners;
    struct agents agents;
    struct spool spool;
    struct clients clients;
    LIST_HEAD(, request) requests;
    struct http_server *http;
    struct notifier notifier;
    struct watch watch; /* on the socket and state directories, while it runs */

    struct event *signals[3];
    struct timer idle_timer;
    bool is_stopping;
    bool store_is_damaged;
    struct error failure; /* what it exits with; the code is "" if none */
};

/* Starts a zeroed daemon, which the caller closes whatever the result. Set `store_is_damaged` first
 * to have the store set aside. */
bool daemon_open(struct daemon *daemon, const struct settings *settings,
                 const struct activation *activation, struct error *error);

/* Serves until it is told to stop, or finds `store_is_damaged`. */
void daemon_run(struct daemon *daemon);

/* Makes daemon_run return. */
void daemon_stop(struct daemon *daemon);

/* The same, and daemon_close then fails with this error. */
void daemon_fail(struct daemon *daemon, const struct error *error);

/* Stores everything, and frees it. False if something could not be stored. */
bool daemon_close(struct daemon *daemon, struct error *error);

/* Call when a connection closes, for --exit-when-idle. */
void daemon_connection_closed(struct daemon *daemon);

/* Whether this user may begin runs and ask questions. */
bool daemon_serves(const struct daemon *daemon, uid_t uid);

#endif
