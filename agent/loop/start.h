/* A new program starts as its run now is, which only the daemon knows. So the host waits in our
 * constructor while the daemon sends the run's settings, as the orders that changed them. */
#ifndef AGENT_LOOP_START_H
#define AGENT_LOOP_START_H

#include "agent/base/sys.h"

/* Host thread, before the stream begins. Whether it must then make a REQUEST_START. */
bool start_expect(void);

/* The rest is the sender's. Until the start, a change of a setting holds from the stream's
 * beginning. */
bool start_is_pending(void);

/* From WIRE_OP_HOLD. */
void start_hold(bool more_to_come);
bool start_is_held(void);

/* False while it is worth waiting longer. */
bool start_finish(int64_t waited_ns);

#endif
