/* Serves the mailbox. Only the sender uses this. */
#ifndef AGENT_LOOP_REQUESTS_H
#define AGENT_LOOP_REQUESTS_H

#include <stdbool.h>

/* Acts on new requests, writes to the daemon, and answers what is done. True if some still wait. */
bool requests_serve(void);

void requests_refuse_if_detached(void);

#endif
