/* What `count` and a report's "count" have in common. Loop only. */
#ifndef DAEMON_COMMANDS_COUNTING_H
#define DAEMON_COMMANDS_COUNTING_H

#include "daemon/control/target.h"

/* Reads a request's "module" and "functions" as one choice, which the message then owns. It is NULL
 * for the usual functions. */
bool counting_read_choice(json_t *message, const char **choice, struct error *error);

/* Whether the request's order to count did anything or yet may, and if not, why. */
bool counting_check(struct request *request, const struct target *target, const char *functions,
                    struct error *error);

/* Adds how many functions an order has counted, and why not the rest. It takes `answer`. */
json_t *counting_describe(json_t *answer, const struct order_result *result, struct error *error);

/* Whether some of the target was built with -pg, and so always counts. */
bool counting_is_built_in(const struct runs *runs, const struct target *target);

#endif
