/* What `time` and a report's "time" have in common. Loop only. */
#ifndef DAEMON_COMMANDS_TIMING_H
#define DAEMON_COMMANDS_TIMING_H

#include "daemon/control/target.h"

/* Whether the request's order to time did what was asked or yet may, and if not, why. */
bool timing_check(struct request *request, struct error *error);

/* Notes why the runs' `--time` did less than it was asked to, if it did. */
void timing_add_notes(struct request *request, const struct target *target);

#endif
