/* Turns a choice of functions into the addresses that WIRE_OP_COUNT_ONLY needs, on a worker. Loop
 * only. */
#ifndef DAEMON_AGENTS_MATCH_H
#define DAEMON_AGENTS_MATCH_H

#include "daemon/agents/agent.h"

struct match;

/* `error` is an errno. `ranges` is good during the call, and may be empty. */
typedef void match_done(void *context, int error, struct bytes ranges, bool has_needed);

/* Looks in the agent's modules. `needed` is a choice too, of which it is only asked
 * whether anything matches. An empty choice gives no ranges. NULL when out of memory. */
struct match *match_start(const struct agent *agent, const char *choice, const char *needed,
                          match_done *done, void *context);

/* `done` will not be called. Accepts NULL. */
void match_cancel(struct match *match);

#endif
