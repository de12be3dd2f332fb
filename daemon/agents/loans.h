/* Takes what `gprofctl attach` lends on behalf of a process: the files that it cannot open, and a
 * socket where it can reach none of ours. Loop only. */
#ifndef DAEMON_AGENTS_LOANS_H
#define DAEMON_AGENTS_LOANS_H

#include "daemon/agents/agent.h"

/* Answers a WIRE_LEND_FILE or WIRE_LEND_SOCKET. */
void loans_take(struct agent *lender, struct frame frame);

#endif
