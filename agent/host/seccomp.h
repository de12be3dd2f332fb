/* Keeps a seccomp filter from killing the host for a call of ours. Host threads. */
#ifndef AGENT_HOST_SECCOMP_H
#define AGENT_HOST_SECCOMP_H

#include "agent/base/sys.h"

/* Before seccomp(operation, flags, address). If the filter would kill for what the agent does
 * in the threads that it binds, the agent detaches. */
void seccomp_prepare(unsigned long operation, unsigned long flags, uintptr_t address);

#endif
