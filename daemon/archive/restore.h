/* Brings back the runs of the daemon before this one. Loop only. */
#ifndef DAEMON_ARCHIVE_RESTORE_H
#define DAEMON_ARCHIVE_RESTORE_H

#include "daemon/runs/run.h"
#include "daemon/store/db.h"

/* From the store and from `carried`, either of which may be NULL. A damaged store is an
 * ERROR_BAD_FILE. */
bool restore_runs(struct runs *runs, struct db *db, const struct parcel *carried,
                  struct error *error);

#endif
