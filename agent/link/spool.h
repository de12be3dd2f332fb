/* Leaves the backlog in a file for a daemon that is absent or stuck. Only the sender uses this,
 * unless a function says otherwise. */
#ifndef AGENT_LINK_SPOOL_H
#define AGENT_LINK_SPOOL_H

#include <stdbool.h>

/* Host thread: starts a stream, forgetting a parent's. */
void spool_start(void);

/* Host thread: a sandbox would kill for the spool's system calls, here and in later children. */
void spool_forbid(void);

/* Whether another process has given up on the daemon, and the daemon has done nothing since. */
bool spool_is_in_use(void);

/* Writes every batch that is not known to be stored, in place of any file of this stream. Does
 * nothing where no daemon has been. Reports tell of the daemon's absence, so failing is silent. */
void spool_leave_backlog(void);

#endif
