/* Gives back the padding that relays have used, once no thread can be stopped at one. Only the
 * sender uses this. */
#ifndef AGENT_PATCH_RELAYS_H
#define AGENT_PATCH_RELAYS_H

#include "agent/base/sys.h"

/* How long a command that takes patches away waits for this. */
enum { RELAYS_WAIT_NS = 100 * NS_PER_MS };

/* Looks at the threads, for up to that long. Whatever is left waits for the next call. Every thread
 * must have a record, as after a harvest. Never during an unload. */
void relays_try_to_clear(int64_t wait_ns);

#endif
