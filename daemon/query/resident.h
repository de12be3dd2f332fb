/* A run's resident memory at past moments. It runs on a worker. */
#ifndef DAEMON_QUERY_RESIDENT_H
#define DAEMON_QUERY_RESIDENT_H

#include "daemon/query/view.h"

/* For each stretch of a row that begins at `from_ns` and has these rising ends, adds to `bytes` the
 * size that the run had last in it. That is nothing outside its life, or where it is not known.
 * False when out of memory. */
bool resident_add_run(struct view *view, int64_t run, struct window life, int64_t from_ns,
                      const int64_t *ends_ns, size_t count, uint64_t *bytes);

#endif
