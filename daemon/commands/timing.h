/* What `time` and a report's "time" have in common. Loop only. */
#ifndef DAEMON_COMMANDS_TIMING_H
#define DAEMON_COMMANDS_TIMING_H

#include "daemon/control/target.h"

/* Timing that is switched on for one request's stretch of time. A zeroed one holds nothing. */
struct timing_lease {
    struct buffer rules;
    ARRAY(int64_t) runs;
};

/* Adds the lease's rules to whatever else is timed, through the request's order. */
bool timing_lease_take(struct timing_lease *lease, struct request *request,
                       const struct target *target, struct error *error);

/* Stops timing what nobody else wants, and frees the lease. `order` may be NULL. */
void timing_lease_release(struct timing_lease *lease, struct runs *runs, struct order *order);

/* Whether the request's order to time did what was asked or yet may, and if not, why. */
bool timing_check(struct request *request, struct error *error);

/* Notes why the runs' `--time` did less than it was asked to, if it did. */
void timing_add_notes(struct request *request, const struct target *target);

#endif
