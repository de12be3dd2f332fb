/* Finds processes by name, and by descent. */
#ifndef CLIENT_ATTACH_FAMILY_H
#define CLIENT_ATTACH_FAMILY_H

#include <sys/types.h>

#include "lib/base/array.h"
#include "lib/base/error.h"

struct pids {
    ARRAY(pid_t) list;
};

/* The process that a pid or a name stands for. A master and its workers count as the master. */
bool family_find(const char *operand, pid_t *pid, struct error *error);

/* Appends the live descendants of those listed that are not listed yet, parents first. This process
 * and its own are left out. False when out of memory. */
bool family_add_descendants(struct pids *pids);

#endif
