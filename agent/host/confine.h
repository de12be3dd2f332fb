/* What the agent does around the calls by which a host confines itself. Host threads. */
#ifndef AGENT_HOST_CONFINE_H
#define AGENT_HOST_CONFINE_H

#include "agent/base/sys.h"

/* After a change of ids or capabilities. */
void confine_follow_credentials(void);

/* Whether the sender must be gone during an unshare with these flags, or a setns of this type. */
bool confine_unshare_needs_one_thread(long flags);
bool confine_setns_needs_one_thread(long type);

#endif
