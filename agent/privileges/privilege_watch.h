/* Notices privileges that the host gave up without passing our wrappers, and gives them up too.
 * Only the sender uses this. It follows the main thread, or once that has ended another. */
#ifndef AGENT_PRIVILEGES_PRIVILEGE_WATCH_H
#define AGENT_PRIVILEGES_PRIVILEGE_WATCH_H

#include <stdbool.h>

/* When the sender starts. Looking now, before a chroot can hide /proc, is too dear for a fork. */
void privilege_watch_begin(bool looks_now);
void privilege_watch_end(void);

/* After the host has run. NULL if all is well, or else a note on why the agent must detach. */
const char *privilege_watch_look(void);

/* Whether it must look again at the next tick, even if the host does not run. */
bool privilege_watch_is_unsure(void);

#endif
