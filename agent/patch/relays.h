/* Gives back the padding that relays have used, once no thread can be stopped at one. Only the
 * sender uses this. */
#ifndef AGENT_PATCH_RELAYS_H
#define AGENT_PATCH_RELAYS_H

#include "agent/base/sys.h"
#include "wire.h"

/* How long a command that takes patches away waits for this. */
enum { RELAYS_WAIT_NS = 100 * NS_PER_MS };

/* Every thread must have a record for these, as after a harvest. Never during an unload. */

/* After patches were taken away. It waits that long for the threads, and a few times as
 * long for a search of memory. Whatever is left waits for relays_review. */
void relays_try_to_clear(void);

/* Goes on with an attempt, or now and then begins another. It does not wait. */
void relays_review(void);

/* For a caller with limits of its own. The second takes a few milliseconds, and is false once the
 * attempt is over. */
void relays_begin(void);
bool relays_continue(void);
void relays_give_up(void);

enum wire_leftover relays_left(void);

#endif
