/* What `count` and a report's "count" have in common. Loop only. */
#ifndef DAEMON_COMMANDS_COUNTING_H
#define DAEMON_COMMANDS_COUNTING_H

#include "daemon/control/target.h"

/* Counting that is switched on for one request's stretch of time. A zeroed one holds nothing. */
struct count_lease {
    ARRAY(int64_t) runs;
};

/* Reads a request's "module" and "functions" as one choice, which the message then owns. It is NULL
 * for the usual functions. */
bool counting_read_choice(json_t *message, const char **choice, struct error *error);

/* Adds these functions to whatever else is counted, through the request's order. `functions` may be
 * NULL for the usual ones, and must outlive the lease. */
bool count_lease_take(struct count_lease *lease, struct request *request,
                      const struct target *target, const char *functions, struct error *error);

/* Stops counting what nobody else wants. `order` may be NULL. */
void count_lease_release(struct count_lease *lease, struct runs *runs, struct order *order);

/* The same with no order to the processes, for a caller that is about to give one. */
void count_lease_drop(struct count_lease *lease, struct runs *runs);

/* Whether the request's order to count did anything or yet may, and if not, why. */
bool counting_check(struct request *request, const struct target *target, const char *functions,
                    struct error *error);

/* Adds how many functions an order has counted, and why not the rest. It takes `answer`. */
json_t *counting_describe(json_t *answer, const struct order_result *result, struct error *error);

/* Whether some of the target was built with -pg, and so always counts. */
bool counting_is_built_in(const struct runs *runs, const struct target *target);

#endif
