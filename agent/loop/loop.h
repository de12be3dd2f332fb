/* What the sender does: harvest on a tick, keep the link going, and answer requests. */
#ifndef AGENT_LOOP_LOOP_H
#define AGENT_LOOP_LOOP_H

#include "agent/loop/mailbox.h"
#include "agent/sources/source.h"

/* Set from anywhere to ask for an early harvest. */
extern _Atomic bool loop_harvest_requested;

/* Host thread: starts a stream whose CPU time counts from that reading of the process's clock.
 * False if a source cannot start. */
bool loop_start_stream(int64_t process_ns);

/* Sender: returns when the thread is to end, with its exit status. */
int loop_run(void);

/* Host thread, when there is no sender: serves one request, and leaves no descriptor open. */
void loop_serve_inline(struct request *request, int64_t deadline);

/* Whether the agent has been detached. */
bool loop_has_detached(void);

/* The stream has ended. That is so from a while before it has detached. */
bool loop_is_leaving(void);

#endif
