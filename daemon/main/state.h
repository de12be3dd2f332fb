/* The state directory, and the parts of the daemon that are tied to it: the store, the modules and
 * the runs. Loop only. */
#ifndef DAEMON_MAIN_STATE_H
#define DAEMON_MAIN_STATE_H

#include <stdint.h>

#include "daemon/base/file_id.h"
#include "lib/base/error.h"

struct daemon;

struct state {
    int lock; /* the directory, or -1 */
    struct file_id directory;
};

/* The caller closes it whatever the result. */
bool state_open(struct daemon *daemon, bool sets_store_aside, struct error *error);

/* Call once no request or agent is left. False if something could not be stored. `ended_ns` is when
 * the daemon stopped listening. */
bool state_close(struct daemon *daemon, int64_t ended_ns, struct error *error);

/* False if the directory or the store has been deleted or replaced. */
bool state_is_in_place(const struct daemon *daemon);

/* Carries on with whatever is at the path now. Requests that have begun fail, and agents connect
 * again. If the path cannot be used, it sets the archive's `problem` and changes nothing else.
 * False if the daemon cannot go on. */
bool state_reopen(struct daemon *daemon, struct error *error);

#endif
