/* Finds what a run's processes held at both ends of a window, and adds it to a profile as the heap
 * and its growth. It runs on a worker. */
#ifndef DAEMON_QUERY_LEVELS_H
#define DAEMON_QUERY_LEVELS_H

#include "daemon/query/gather.h"
#include "daemon/query/import.h"

/* `origins` may be NULL. A damaged catalog is an ERROR_BAD_FILE. */
bool levels_add_run(struct importer *importer, struct view *view, const struct scope *scope,
                    const struct scope_run *run, struct sample_origins *origins,
                    struct error *error);

/* Once every run has been added. */
void levels_finish(struct profile *profile);

#endif
