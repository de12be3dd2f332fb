/* Notices privileges that the host gave up without passing our wrappers, and gives them up too.
 * Only the sender uses this. It follows the main thread, or once that has ended another. */
#ifndef AGENT_SEND_PRIVILEGE_WATCH_H
#define AGENT_SEND_PRIVILEGE_WATCH_H

#include <stdbool.h>

/* When the sender starts. Looking now, before a chroot can hide /proc, is too dear for a fork. */
void privilege_watch_begin(bool looks_now);
void privilege_watch_end(void);

/* After the host has run. Detaches the agent if it cannot follow. False to be called again at the
 * next tick, even if the host does not run. */
bool privilege_watch_look(void);

#endif
