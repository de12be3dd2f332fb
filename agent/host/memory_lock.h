/* Leaves the agent's memory out of the host's mlockall. Host threads. */
#ifndef AGENT_HOST_MEMORY_LOCK_H
#define AGENT_HOST_MEMORY_LOCK_H

/* After a real mlockall. Gives the result that it would have without us. */
int memory_lock_conclude(int flags, int result);

#endif
