/* Puts the wrappers between a running host and libc, which preloading would have done.
 *
 * Each module's pointers to a wrapped function are changed, and so is libc's symbol for it, which
 * takes care of lazy binding, dlsym, and libraries that are loaded later. */
#ifndef AGENT_ATTACH_BINDING_H
#define AGENT_ATTACH_BINDING_H

#include <link.h>

enum binding_progress {
    BINDING_UNFINISHED,
    BINDING_DONE,
    BINDING_FORBIDDEN, /* done, but the system kept some of it from being changed */
};

/* Host thread, with the loader locked. Binds a few more modules, so that the thread is never kept
 * for long, or else says that none is left. `own` is the agent's. */
enum binding_progress binding_continue(const struct link_map *own);

/* Sender, while no library is being unloaded. Does nothing unless it is bound.
 * A pointer that the host has kept stays good, since the agent is never unloaded. */
void binding_undo(void);

#endif
