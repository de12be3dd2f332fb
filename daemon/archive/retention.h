/* The loop's side of the store's upkeep: what it may delete, and which runs go with that. */
#ifndef DAEMON_ARCHIVE_RETENTION_H
#define DAEMON_ARCHIVE_RETENTION_H

#include "daemon/archive/archive.h"

void retention_plan_upkeep(struct archive *archive, struct upkeep *upkeep);

/* Forgets the runs that have no history left, sets the time of the next upkeep, and frees this. */
void retention_finish_upkeep(struct archive *archive, struct upkeep *upkeep, bool succeeded);

#endif
