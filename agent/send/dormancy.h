/* Ticks are all that an idle process costs, so the sender goes without them, and leaves the daemon
 * to notice when the host next runs. Only the sender calls these. */
#ifndef AGENT_SEND_DORMANCY_H
#define AGENT_SEND_DORMANCY_H

#include "agent/base/sys.h"

/* While this is set, a sample must ask for a harvest. */
extern _Atomic bool dormancy_is_on;

/* Just before sleeping. False if the sender must keep its ticks. */
bool dormancy_begin(void);

/* How long it may then go without one. */
int64_t dormancy_limit_ns(void);

/* Just after waking: accounts for the time asleep. */
void dormancy_end(int64_t began_ns);

#endif
