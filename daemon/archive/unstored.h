/* Says whose history a daemon that is stopping could not store. Loop only. */
#ifndef DAEMON_ARCHIVE_UNSTORED_H
#define DAEMON_ARCHIVE_UNSTORED_H

#include "lib/base/error.h"

#include "daemon/runs/run.h"

/* Turns the reason in `error` into the whole story, from the outbox's sealed parcels. Always
 * false. */
bool unstored_describe(const struct runs *runs, struct error *error);

#endif
