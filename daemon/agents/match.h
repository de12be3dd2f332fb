/* Turns a glob into the addresses that WIRE_OP_COUNT_ONLY needs, on a worker. Loop only. */
#ifndef DAEMON_AGENTS_MATCH_H
#define DAEMON_AGENTS_MATCH_H

#include "daemon/agents/agent.h"

struct match;

/* `error` is an errno, and ENOENT if nothing matched. `ranges` is good during the call. */
typedef void match_done(void *context, int error, struct bytes ranges);

/* Looks in the agent's patchable modules. NULL when out of memory. */
struct match *match_start(const struct agent *agent, const char *glob, match_done *done,
                          void *context);

/* `done` will not be called. Accepts NULL. */
void match_cancel(struct match *match);

#endif
