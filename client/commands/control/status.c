/* gprofctl status: whether a daemon runs, and how it is doing. */
#include <unistd.h>

#include "client/base/output.h"
#include "client/connection/connection.h"
#include "client/render/page.h"
#include "lib/base/socket_dir.h"

static struct short_text duration_field(const json_t *object, const char *key)
{
    return duration_format((int64_t)(field_number(object, key) * 1e9));
}

static struct short_text size_field(const json_t *object, const char *key)
{
    return size_format((uint64_t)field_integer(object, key));
}

static void add_store(struct page *page, const json_t *store)
{
    if (*field_text(store, "oldest"))
        page_say(page, "History:  ", "back to %s, kept for %s",
                 time_format_local(field_time(store, "oldest")).text,
                 duration_field(store, "retention_seconds").text);
    else
        page_say(page, "History:  ", "none yet, kept for %s",
                 duration_field(store, "retention_seconds").text);
    page_say(page, "Disk:     ", "%s of %s", size_field(store, "bytes").text,
             size_field(store, "max_bytes").text);
    if (json_is_false(json_object_get(store, "writable")))
        page_say(page, "Warning:  ", "history cannot be written, and %s waits in memory",
                 size_field(store, "unstored_bytes").text);
}

static void lay_out(struct page *page, const json_t *status, const struct socket_dir *dir)
{
    page_say(page, "Daemon:   ", "gprofd %s, pid %lld, up for %s", field_text(status, "version"),
             field_integer(status, "pid"), duration_field(status, "uptime_seconds").text);
    page_say(page, "Sockets:  ", "%s", dir->path);
    page_say(page, "Agents:   ", "%lld connected", field_integer(status, "agents"));
    page_say(page, "Runs:     ", "%lld live, %lld in all", field_integer(status, "live_runs"),
             field_integer(status, "runs"));
    if (field_integer(status, "paused_runs"))
        page_say(page, "Paused:   ", "%lld of the live runs; `gprofctl list` shows which",
                 field_integer(status, "paused_runs"));
    add_store(page, json_object_get(status, "store"));
    page_add_losses(page, "Warning:  ", status);
    if (field_integer(status, "refused_connections"))
        page_say(page, "Warning:  ", "%lld connections were refused; the daemon's log says why",
                 field_integer(status, "refused_connections"));
    page_add_notes(page, status);
}

static bool run_status(struct invocation *invocation, struct error *error)
{
    json_auto_t *status = connection_ask_once("status", AUTOSTART_NEVER, error);
    if (!status)
        return false;
    if (invocation->json)
        return output_json(status, error);
    struct socket_dir dir;
    AUTO_PAGE struct page page = {0};
    if (!socket_dir_find(&dir, NULL, error) ||
        !page_begin(&page, invocation, STDOUT_FILENO, 0, error))
        return false;
    lay_out(&page, status, &dir);
    return page_print(&page, error);
}

const struct command status_command = {
    .name = "status",
    .usage = "[--json]",
    .summary = "show the daemon's health",
    .description = "Shows the daemon's agents, its losses, and how far back its history goes. It "
                   "never starts a daemon, and exits 1 if there is none.",
    .flags = TAKES_JSON,
    .run = run_status,
};
