/* gprofctl doctor: what a profile will hold, or why there is none. */
#include "client/commands/doctor/doctor.h"

#include "client/base/installed.h"
#include "client/base/kernel_access.h"
#include "client/connection/connection.h"
#include "common/kernel_frames.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "wire.h"

enum { ANSWER_TIMEOUT_MS = 5000 };

static void setup_free(struct setup *setup)
{
    free(setup->agent);
    cleanup_close(&setup->connection);
}

static void report_daemon(struct page *page, const struct setup *setup, const json_t *status)
{
    page_say(page, "Daemon:   ", "gprofd %s is running as pid %lld, in %s.",
             field_text(status, "version"), field_integer(status, "pid"), setup->sockets.path);
    if (json_is_false(json_object_get(json_object_get(status, "store"), "writable")))
        page_say(page, "Warning:  ", "It cannot write its history: see gprofctl status.");
}

static void examine_daemon(struct page *page, struct setup *setup)
{
    struct error error;
    json_auto_t *request = json_pack("{ss}", "command", "status");
    setup->connection = connection_open(AUTOSTART_NEVER, &error);
    bool absent = setup->connection < 0 && !strcmp(error.code, ERROR_NO_DAEMON);
    json_auto_t *status =
        setup->connection < 0 || !request
            ? NULL
            : connection_ask(setup->connection, request, ANSWER_TIMEOUT_MS, &error);
    page->text.failed |= !request;
    if (status) {
        setup->daemon_uid = connection_peer(setup->connection).uid;
        report_daemon(page, setup, status);
        return;
    }
    close(take_fd(&setup->connection));
    if (!absent)
        page_say(page, "Daemon:   ", "Not reachable: %s", request ? error.message : "");
    else if (setup->sockets.is_system)
        page_say(page, "Daemon:   ", "Not running in %s. Start it with: %s", setup->sockets.path,
                 "sudo systemctl enable --now gprofd.socket gprofd-agent.socket");
    else
        page_say(page, "Daemon:   ",
                 "Not running in %s. gprofctl run starts one, unless GPROFD_AUTOSTART=0.",
                 setup->sockets.path);
}

static void examine_rate(struct page *page)
{
    int hz = kernel_tick_hz();
    if (hz >= WIRE_MAX_RATE)
        page_say(page, "Rate:     ", "%d Hz by default, and up to %d Hz with --rate.",
                 WIRE_DEFAULT_RATE, WIRE_MAX_RATE);
    else if (hz)
        page_say(page, "Rate:     ",
                 "%d Hz by default, and up to %d Hz with --rate: that is this kernel's tick.",
                 WIRE_DEFAULT_RATE, hz);
}

static void examine_kernel_frames(struct page *page)
{
    const char *refusal = kernel_access_refusal();
    if (refusal)
        page_say(page, "Kernel:   ", "No frames for what you start, since %s.", refusal);
    else if (!kernel_access_shows_names())
        page_say(page, "Kernel:   ", "Its frames would have no names: " KERNEL_NAMES_CURE ".");
    else
        page_say(page, "Kernel:   ", "--kernel adds its frames, at any rate up to %d Hz.",
                 WIRE_MAX_RATE);
}

static void examine_machine(struct page *page, struct setup *setup)
{
    examine_daemon(page, setup);
    struct error error;
    setup->agent = installed_agent(&error);
    page_say(page, "Agent:    ", "%s", setup->agent ? setup->agent : error.message);
    examine_rate(page);
    examine_kernel_frames(page);
}

static bool examine_operand(struct page *page, const struct setup *setup, const char *operand,
                            struct error *error)
{
    buffer_add(&page->text, "\n");
    if (!operand[0] || operand[strspn(operand, "0123456789")])
        return examine_program(page, operand, error);
    long pid = strtol(operand, NULL, 10);
    if (pid > INT_MAX)
        return error_set(error, ERROR_NOT_FOUND, "there is no process %s", operand);
    return examine_process(page, setup, (pid_t)pid, error);
}

static bool run_doctor(struct invocation *invocation, struct error *error)
{
    CLEANUP(setup_free) struct setup setup = {.connection = -1};
    AUTO_PAGE struct page page = {0};
    if (!socket_dir_find(&setup.sockets, NULL, error) ||
        !page_begin(&page, invocation, STDOUT_FILENO, 0, error))
        return false;
    examine_machine(&page, &setup);
    if (invocation->operand_count &&
        !examine_operand(&page, &setup, invocation->operands[0], error))
        return false;
    return page_print(&page, error);
}

const struct command doctor_command = {
    .name = "doctor",
    .usage = "[PROGRAM | PID]",
    .summary = "say what a profile will hold, or why there is none",
    .description = "Checks the daemon, the agent and the sampling rate. For a PROGRAM, it says "
                   "what a profile will hold and how to get more. For a PID, it says why that "
                   "process is not in the list, and what would put it there. It starts nothing and "
                   "changes nothing, and exits 0 whatever it finds.",
    .max_operands = 1,
    .run = run_doctor,
};
