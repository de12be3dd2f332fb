/* What the daemon does with each frame that an agent sends. Loop only. */
#ifndef DAEMON_AGENTS_DISPATCH_H
#define DAEMON_AGENTS_DISPATCH_H

#include "daemon/agents/agent.h"

/* On failure the caller closes the connection. */
bool dispatch_frame(struct agent *agent, struct frame frame, struct error *error);

#endif
