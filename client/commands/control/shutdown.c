/* gprofctl shutdown: stops the daemon, and waits until it has stored everything. */
#include <poll.h>

#include "client/base/output.h"
#include "client/connection/connection.h"
#include "client/options/command.h"
#include "client/render/report_fields.h"
#include "common/kernel.h"
#include "lib/base/cleanup.h"

enum { TIMEOUT_MS = 60000 };

static bool run_shutdown(struct invocation *invocation, struct error *error)
{
    json_auto_t *request = json_pack("{ss}", "command", "shutdown");
    AUTO_CLOSE int connection = connection_open(AUTOSTART_NEVER, error);
    if (connection < 0 && strcmp(error->code, ERROR_NO_DAEMON) != 0)
        return false;
    if (connection < 0) {
        output_message("%s", error->message);
        return true;
    }

    /* Under socket activation the listener is not the daemon, and only the connection tells. */
    pid_t listener = connection_peer(connection).pid;
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, listener, 0);
    json_auto_t *answer = connection_ask(connection, request, TIMEOUT_MS, error);
    if (!answer && strcmp(error->code, ERROR_FAILED) != 0)
        return false;
    /* One that could not store everything goes all the same. */
    bool is_daemon = process >= 0 && field_integer(answer, "pid") == listener;
    struct pollfd gone = {.fd = is_daemon ? process : connection, .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&gone, 1, TIMEOUT_MS)) == 0)
        return error_set(error, ERROR_FAILED, "the daemon is still running after a minute");
    return answer && (!invocation->json || output_json(answer, error));
}

const struct command shutdown_command = {
    .name = "shutdown",
    .usage = "[--json]",
    .summary = "stop the daemon",
    .description = "Has the daemon store everything and exit. Profiled programs keep running, and "
                   "connect to the next one. If something cannot be stored, as on a full disk, it "
                   "says what, and exits 1.",
    .flags = TAKES_JSON,
    .run = run_shutdown,
};
