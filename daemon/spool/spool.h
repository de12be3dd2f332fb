/* Takes what processes left in the spool; see include/spool_format.h. Loop only.
 *
 * A file is removed only once its batches are stored, and a batch's number makes reading it twice
 * harmless. */
#ifndef DAEMON_SPOOL_SPOOL_H
#define DAEMON_SPOOL_SPOOL_H

#include "daemon/archive/archive.h"
#include "daemon/base/watch.h"

struct spool_names {
    ARRAY(char *) list;
};

struct spool {
    struct archive *archive; /* NULL unless it is open */
    struct agents *agents;
    struct watch watch;
    struct timer timer; /* for a scan that no change of the folder calls for */
    bool has_scanned;
    int64_t touched_ns; /* when it last said that the daemon is alive */
    bool is_unusable;   /* and that has been logged */

    struct spool_names taken;   /* files that have been read */
    struct spool_names storing; /* the same, in the round that `waiter` waits for */
    struct archive_waiter waiter;
};

/* Makes the folder, takes what is there, and watches for more. A folder that cannot be used
 * costs a line in the log. */
void spool_open(struct spool *spool, struct agents *agents, struct archive *archive);

/* Takes the files that have arrived. */
void spool_take(struct spool *spool);

/* Removes the files that were read if everything is stored, and else leaves them for next time. */
void spool_close(struct spool *spool, bool is_stored);

#endif
