/* Says whose history a daemon that is stopping could not store. Loop only. */
#ifndef DAEMON_RUNS_UNSTORED_H
#define DAEMON_RUNS_UNSTORED_H

#include "lib/base/error.h"

struct daemon;

/* Turns the reason in `error` into the whole story, from the archive's sealed parcels. Always
 * false. */
bool unstored_describe(const struct daemon *daemon, struct error *error);

#endif
