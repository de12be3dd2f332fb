/* Puts the wrappers between a running host and libc, which preloading would have done.
 *
 * Each module's pointers to a wrapped function are changed, and so is libc's symbol for it, which
 * takes care of lazy binding, dlsym, and libraries that are loaded later. */
#ifndef AGENT_ATTACH_BINDING_H
#define AGENT_ATTACH_BINDING_H

#include <link.h>
#include <stdbool.h>

/* Host thread, with the loader locked. `own` is the agent's. False if the system kept some of it
 * from being changed. */
bool binding_make(const struct link_map *own);

/* Sender, while no library is being unloaded. Does nothing unless it is bound.
 * A pointer that the host has kept stays good, since the agent is never unloaded. */
void binding_undo(void);

#endif
