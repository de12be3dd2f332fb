/* What agents' and clients' connections share: the supply of descriptors. Loop only. */
#ifndef DAEMON_BASE_CONNECTIONS_H
#define DAEMON_BASE_CONNECTIONS_H

#include <stddef.h>
#include <stdint.h>

struct connections {
    size_t count;
    size_t capacity;  /* how many there are descriptors for */
    uint64_t refused; /* since the daemon started */

    void (*accept_waiting_agents)(void *context);
    int (*listen_for_run)(void *context, int fd, int64_t run); /* takes `fd`; 0 or an errno */
    void (*all_closed)(void *context);
    void *context;
};

static inline void connections_remove_one(struct connections *connections)
{
    if (!--connections->count)
        connections->all_closed(connections->context);
}

#endif
