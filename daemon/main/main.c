/* gprofd: collects profiles from agents, keeps their history, and answers questions about them. */
#include <malloc.h>
#include <signal.h>
#include <sys/stat.h>

#include "daemon/base/log.h"
#include "daemon/http/http_server.h"
#include "daemon/main/daemon.h"
#include "daemon/main/options.h"
#include "daemon/modules/module_store.h"
#include "lib/base/cleanup.h"

enum { EXIT_USAGE = 2, MAX_ARENAS = 2 };

/* A daemon that profiled itself would never run out of things to store. */
const char WIRE_INERT_SYMBOL = 1;

/* A store that turns out to be damaged is set aside by starting again, and agents reconnect. */
static bool serve(const struct settings *settings, struct error *error)
{
    struct activation activation;
    if (!activation_take(&activation, error))
        return false;
    for (bool was_damaged = false;;) {
        struct daemon daemon = {0};
        struct error unstored;
        bool is_open = daemon_open(&daemon, settings, &activation, was_damaged, error);
        if (is_open)
            daemon_run(&daemon);
        bool is_damaged = daemon.archive.is_damaged && (is_open || !was_damaged);
        bool is_sound = daemon_close(&daemon, is_open ? error : &unstored);
        if (!is_damaged)
            return is_open && is_sound;
        was_damaged = true;
    }
}

int main(int argc, char **argv)
{
    int status = module_helper_main(argc, argv);
    if (status >= 0)
        return status;
    umask(S_IRWXG | S_IRWXO);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    /* Else each worker would keep the memory of its largest query. */
    mallopt(M_ARENA_MAX, MAX_ARENAS);

    CLEANUP(settings_free) struct settings settings = {0};
    struct error error;
    if (settings_load(&settings, argc, argv, &error) &&
        (!settings.check || http_server_check(settings.http, settings.http_token_file, &error)) &&
        (settings_answer(&settings) || serve(&settings, &error)))
        return EXIT_SUCCESS;
    log_line("%s", error.message);
    return strcmp(error.code, ERROR_USAGE) ? EXIT_FAILURE : EXIT_USAGE;
}
