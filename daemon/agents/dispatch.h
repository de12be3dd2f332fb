/* What the daemon does with each frame that an agent sends. Loop only. */
#ifndef DAEMON_AGENTS_DISPATCH_H
#define DAEMON_AGENTS_DISPATCH_H

#include "daemon/agents/agent.h"

/* A token admits whoever holds it. Without a known one, a user that we serve begins a run. */
struct run *dispatch_find_run(struct runs *runs, uid_t user, const struct hello *hello,
                              struct error *error);

/* Makes the greeting's stream live. `is_peer` if the pid is the kernel's word. */
struct stream *dispatch_join_run(struct run *run, const struct hello *hello, uint32_t pid,
                                 bool is_peer, struct error *error);

/* On failure the caller closes the connection. */
bool dispatch_frame(struct agent *agent, struct frame frame, struct error *error);

#endif
