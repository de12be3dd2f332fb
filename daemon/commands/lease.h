/* Counting or timing that is switched on for only as long as one request needs it. Loop only. */
#ifndef DAEMON_COMMANDS_LEASE_H
#define DAEMON_COMMANDS_LEASE_H

#include "daemon/control/target.h"

/* A zeroed one holds nothing. */
struct lease {
    enum wire_operation code; /* WIRE_OP_COUNT or WIRE_OP_TIME */
    ARRAY(int64_t) runs;
};

/* Adds the operation's text to whatever else is counted or timed, through the request's order. The
 * text may be NULL for the usual functions, and must outlive the lease. */
bool lease_take(struct lease *lease, struct request *request, const struct target *target,
                struct operation operation, struct error *error);

/* These two order the processes to stop what nobody else wants. `order` may be NULL. */
void lease_release(struct lease *lease, struct runs *runs, struct order *order);
void lease_release_run(const struct lease *lease, struct run *run, struct order *order);

/* Ends it with no order, for a caller that gives its own. */
void lease_drop(struct lease *lease, struct runs *runs);

#endif
