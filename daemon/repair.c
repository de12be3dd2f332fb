/* Checks each of the daemon's directories, and has its part repair it. */
#include "daemon/repair.h"

#include "daemon/daemon.h"

void repair_check(void *context)
{
    struct daemon *daemon = context;
    /* Watched before the check, so that no change falls between; what the check makes is watched
     * by the next. */
    watch_add(&daemon->watch, daemon->settings->socket_dir);
    if (!listeners_are_in_place(daemon)) {
        listeners_repair(daemon);
        watch_check_soon(&daemon->watch);
    }
}
