/* What `count` and a report's "count" have in common. Loop only. */
#ifndef DAEMON_COMMANDS_COUNTING_H
#define DAEMON_COMMANDS_COUNTING_H

#include "daemon/control/target.h"

/* Counting that is switched on for one request's stretch of time. A zeroed one holds nothing. */
struct count_lease {
    ARRAY(int64_t) runs;
};

/* Adds to the request's order what switches it on, in runs that are not counting anyway. */
bool count_lease_take(struct count_lease *lease, struct request *request,
                      const struct target *target, const char *functions, struct error *error);

/* Switches it off again where no other request needs it. `order` may be NULL. */
void count_lease_release(struct count_lease *lease, struct daemon *daemon, struct order *order);

/* Whether an order to count did anything, and if not, why. `functions` may be NULL. */
bool counting_check(const struct order_result *result, const char *functions, struct error *error);

/* Whether some of the target was built with -pg, and so always counts. */
bool counting_is_built_in(const struct daemon *daemon, const struct target *target);

#endif
