/* Checks each of the daemon's directories, and has its part repair it. */
#include "daemon/main/repair.h"

#include <stdio.h>

#include "daemon/base/log.h"
#include "daemon/main/daemon.h"
#include "daemon/modules/module_store.h"

/* An agent sends its files on each connection. */
static void repair_modules(struct daemon *daemon)
{
    if (module_store_drop_deleted(daemon->modules)) {
        log_line("copies of modules in %s were deleted: taking them again from live processes",
                 daemon->settings->state_dir);
        agents_ask_for_deleted_modules(&daemon->agents);
    }
}

static void repair_state(struct daemon *daemon)
{
    struct error error;
    if (!state_is_in_place(daemon)) {
        watch_check_soon(&daemon->watch);
        if (!state_reopen(daemon, &error))
            loop_fail(&daemon->loop, &error);
    }
    if (!daemon->loop.is_stopping && state_is_in_place(daemon)) {
        daemon->archive.problem.code[0] = '\0';
        repair_modules(daemon);
    }
}

void repair_check(void *context)
{
    struct daemon *daemon = context;
    /* Watched before the checks, so that no change falls between. What a repair makes is watched by
     * the next check, which also tries again if it failed. */
    char modules[PATH_MAX];
    snprintf(modules, sizeof modules, "%s/" MODULES_FOLDER, daemon->settings->state_dir);
    watch_add(&daemon->watch, daemon->settings->socket_dir);
    watch_add(&daemon->watch, daemon->settings->state_dir);
    watch_add(&daemon->watch, modules);
    if (!listeners_are_in_place(&daemon->listeners)) {
        watch_check_soon(&daemon->watch);
        listeners_repair(&daemon->listeners);
    }
    if (!daemon->loop.is_stopping)
        repair_state(daemon);
}
