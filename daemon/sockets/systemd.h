/* The two protocols that systemd speaks with a service, which need no library. */
#ifndef DAEMON_SOCKETS_SYSTEMD_H
#define DAEMON_SOCKETS_SYSTEMD_H

#include "daemon/base/timer.h"
#include "lib/base/error.h"

enum socket_role { AGENT_SOCKET, ABSTRACT_SOCKET, CONTROL_SOCKET, SOCKET_ROLES };

/* Listening sockets that were handed to the process, and stay open for all its life. */
struct activation {
    int fds[SOCKET_ROLES]; /* -1 for one that was not */
};

/* Reads LISTEN_FDS, and tells the sockets apart by their names. */
bool activation_take(struct activation *activation, struct error *error);

struct notifier {
    struct timer timer;
    int64_t period_ns;
};

/* Says that the daemon is ready, and from then on that its loop is turning, if systemd asks. */
void notifier_start(struct notifier *notifier, struct event_base *base);
void notifier_stop(struct notifier *notifier, bool is_exiting);

#endif
