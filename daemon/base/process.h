/* What the kernel will say about another process. Any thread may call. */
#ifndef DAEMON_BASE_PROCESS_H
#define DAEMON_BASE_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/base/process_state.h"

/* False when there is no way to know, as for pid 0: a peer outside our pid namespace. */
bool process_has_exited(pid_t pid);

/* The CPU time of all its threads, or -1. */
int64_t process_cpu_ns(pid_t pid);

#endif
