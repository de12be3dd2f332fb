/* Looks for a daemon that is alive although control.sock does not answer. */
#ifndef CLIENT_CONNECTION_UNREACHABLE_H
#define CLIENT_CONNECTION_UNREACHABLE_H

#include "lib/base/socket_dir.h"

/* Waits briefly for such a daemon to listen or to go, and fails with its pid if it does neither.
 * True at once if there is none. */
bool check_no_unreachable_daemon(const struct socket_dir *dir, struct error *error);

#endif
