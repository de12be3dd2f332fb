/* The locks by which a daemon has a directory to itself. */
#ifndef LIB_BASE_LOCK_H
#define LIB_BASE_LOCK_H

#include <stdbool.h>
#include <sys/types.h>

#include "lib/base/quantity.h"

/* Locks an open file or directory. False if another holds it; a file system that has no locks
 * refuses nobody. */
bool lock_at_once(int fd);

/* The same, but waits a little for a daemon that is on its way out. */
bool lock_with_retries(int fd);

/* Who holds the lock on an open file, or 0 if the kernel does not say. */
pid_t lock_holder(int fd);

/* " (pid N)", or nothing for 0. */
struct short_text lock_holder_text(pid_t pid);

#endif
