/* Keeps a process's seccomp filters from killing it for a call that attaching makes. */
#ifndef CLIENT_ATTACH_FILTERS_H
#define CLIENT_ATTACH_FILTERS_H

#include "client/attach/target.h"
#include "client/trace/tracee.h"

/* Refuses a process with a filter that may kill, or that cannot be read, unless told to ignore
 * that. Sets the target's `allows_restart`. */
bool filters_check(struct target *target, bool ignore, struct error *error);

/* After tracee_stop. A sleep that was interrupted goes on through restart_syscall, which the
 * program may never have made before. Where that is not known to be allowed, it begins again. */
void filters_avoid_restart(const struct target *target, struct tracee *tracee);

#endif
