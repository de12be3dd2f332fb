/* Starts a daemon for this user when there is none. */
#ifndef CLIENT_CONNECTION_AUTOSTART_H
#define CLIENT_CONNECTION_AUTOSTART_H

#include "lib/base/socket_dir.h"

/* Returns once a daemon listens in the directory, whoever started it. It shares nothing with this
 * process, and is not its child. Call it only while this process has one thread. */
bool autostart_daemon(const struct socket_dir *dir, struct error *error);

bool daemon_is_listening(const struct socket_dir *dir);

/* Unsets the variables that steer the agent, which may be left from an enclosing run. */
void forget_agent_settings(void);

#endif
