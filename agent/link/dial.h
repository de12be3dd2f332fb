/* Finds the daemon, and decides whether to trust it. Only the sender uses this. */
#ifndef AGENT_LINK_DIAL_H
#define AGENT_LINK_DIAL_H

#include "agent/settings/run.h"

/* A connected, non-blocking socket, or -errno. EAGAIN means that the daemon's queue is full. */
int dial_daemon(void);

void dial_find_directory(char directory[RUN_TEXT_SIZE]);

/* Whether this user may be the daemon's. `directory` is where it was found, or NULL. */
bool dial_trusts(uint32_t uid, const char *directory);

/* Whether this process, or one that it was forked from, has ever reached a daemon. */
bool dial_has_met_daemon(void);

/* For a new run, before its sender starts. */
void dial_forget_daemon(void);

#endif
