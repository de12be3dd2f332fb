/* Knows when the program has yet to start. No thread can then be between two instructions of a
 * function, so a jump may replace several, and a few more functions can be patched. */
#ifndef AGENT_PATCH_MOMENT_H
#define AGENT_PATCH_MOMENT_H

#include <stdbool.h>

enum patch_moment { PATCH_LIVE, PATCH_AT_START };

/* Host thread, in the agent's constructor, around its wait for the sender. The second waits for a
 * commit that relies on the first. */
void moment_begin_start(void);
void moment_end_start(void);

/* Sender, around a commit. */
enum patch_moment moment_hold(void);
void moment_release(void);

/* Sender. Whether the process is being traced, or that cannot be told. */
bool moment_may_be_debugged(void);

#endif
