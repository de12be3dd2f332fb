/* Asks for the live runs, and searches their processes. */
#include "client/connection/live_runs.h"

#include "client/connection/connection.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"

enum { LIST_TIMEOUT_MS = 10000 };

json_t *live_runs_ask(void)
{
    struct error ignored;
    json_auto_t *request = json_pack("{ss sb si}", "command", "list", "live", true, "points", 0);
    AUTO_CLOSE int connection = request ? connection_open(AUTOSTART_NEVER, &ignored) : -1;
    return connection < 0 ? NULL : connection_ask(connection, request, LIST_TIMEOUT_MS, &ignored);
}

static bool has_process(const json_t *run, pid_t pid)
{
    const json_t *processes = json_object_get(run, "processes");
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        if (field_integer(process, "pid") == pid && field_is_true(process, "live"))
            return true;
    }
    return false;
}

const json_t *live_runs_find(const json_t *list, pid_t pid)
{
    const json_t *runs = json_object_get(list, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (has_process(json_array_get(runs, i), pid))
            return json_array_get(runs, i);
    return NULL;
}
