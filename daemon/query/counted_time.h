/* What a profile says of the time for which its calls were counted. It runs on a worker. */
#ifndef DAEMON_QUERY_COUNTED_TIME_H
#define DAEMON_QUERY_COUNTED_TIME_H

#include "daemon/query/import.h"

/* Sets the profile's `counted_ns` and `choices`, and adds notes. The profile must have its stretch.
 * Afterwards the importer's `counting` is good only for freeing. */
void counted_time_describe(struct importer *importer, struct conditions conditions);

#endif
