/* What stays of a catalog's deleted slices: the sum of their levels, as one more slice. Without it,
 * blocks from before the oldest slice would not be known to be held. Only the writer uses this. */
#ifndef DAEMON_STORE_REMAINDER_H
#define DAEMON_STORE_REMAINDER_H

#include "daemon/store/db.h"

/* Call just before deleting a slice. */
void remainder_absorb(struct db *db, int64_t catalog, int64_t slice);

/* Deletes those whose statements have all been replaced in history that is kept. */
void remainders_expire(struct db *db);

/* For a run with no other slice left, whose catalogs and modules they would keep on the disk. They
 * stay if it is still recording. */
void remainders_evict(struct db *db, int64_t run);

#endif
