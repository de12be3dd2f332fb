/* The whole daemon: its parts, and starting and stopping them. Only this folder knows of it. All of
 * it belongs to the event loop's thread, unless a part's own header says otherwise. */
#ifndef DAEMON_MAIN_DAEMON_H
#define DAEMON_MAIN_DAEMON_H

#include "daemon/control/pending.h"
#include "daemon/main/state.h"
#include "daemon/sockets/listeners.h"

struct daemon {
    const struct settings *settings;
    struct loop loop;

    struct state state;
    struct module_store *modules;
    struct archive archive;
    struct users users;
    struct runs runs;
    struct absences absences;

    struct connections connections;
    struct listeners listeners;
    struct agents agents;
    struct spool spool;
    struct clients clients;
    struct requests requests; /* has the workers */
    struct http_server *http;
    struct notifier notifier;
    struct watch watch; /* on the socket and state directories, while it runs */

    struct event *signals[3];
    struct timer idle_timer;
};

/* Starts a zeroed daemon, which the caller closes whatever the result. */
bool daemon_open(struct daemon *daemon, const struct settings *settings,
                 const struct activation *activation, bool sets_store_aside, struct error *error);

/* Serves until its loop is stopped. */
void daemon_run(struct daemon *daemon);

/* Stores everything, and frees it. False if something could not be stored, or the loop failed. */
bool daemon_close(struct daemon *daemon, struct error *error);

/* Takes the daemon. Begins the wait of --exit-when-idle, if it has no connection. */
void daemon_check_idle(void *context);

#endif
