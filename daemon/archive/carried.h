/* What the daemon takes with it from a store that is gone to the next: the runs that are still of
 * interest, so that they keep their ids, owners and settings, and say what they lost. Loop only. */
#ifndef DAEMON_ARCHIVE_CARRIED_H
#define DAEMON_ARCHIVE_CARRIED_H

#include "daemon/store/parcel.h"

#include "daemon/runs/run.h"

/* The runs that are live or not all stored, and their streams that may return. The caller releases
 * it. NULL when out of memory. */
struct parcel *carried_take(const struct runs *runs);

/* Adds them to what store_load found, ready for runs_restore. False when out of memory. */
bool carried_merge(const struct parcel *carried, struct parcel *loaded);

/* After runs_restore: has them stored. */
void carried_mark_changed(const struct parcel *carried, struct runs *runs);

#endif
