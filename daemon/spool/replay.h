/* Reads one file of the spool, as if its owner had sent it on agent.sock. Loop only. */
#ifndef DAEMON_SPOOL_REPLAY_H
#define DAEMON_SPOOL_REPLAY_H

#include "lib/base/error.h"

struct agents;

/* Whether the file's owner may add to the run that it names, which is begun if it is new. A file
 * that will never do is an ERROR_BAD_FILE. */
bool replay_check(struct agents *agents, int folder, const char *name, struct error *error);

/* On failure, the batches before the fault have been applied. */
bool replay_file(struct agents *agents, int folder, const char *name, struct error *error);

#endif
