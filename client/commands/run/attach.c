/* gprofctl attach: begins a run in a process that is already running, and in its descendants. */
#include <signal.h>
#include <stdio.h>

#include "client/attach/attach_process.h"
#include "client/attach/family.h"
#include "client/base/output.h"
#include "client/commands/run/new_run.h"
#include "client/connection/connection.h"
#include "client/connection/live_runs.h"
#include "client/connection/query.h"
#include "lib/base/cleanup.h"
#include "lib/base/fields.h"
#include "lib/base/quantity.h"

/* How long to look for a safe moment. */
#define FIRST_TIMEOUT_NS (5 * SECOND)
#define DESCENDANT_TIMEOUT_NS SECOND

/* After --for we detach the agent. If we cannot, it does so itself this much later. */
#define GRACE_NS (SECOND / 2)
#define LIVENESS_POLL_NS (SECOND / 4)

enum { DAEMON_TIMEOUT_MS = 30000, MOST_ROUNDS = 8, MOST_WARNINGS = 5 };

/* The daemon forgets at once, but answers only when it has tidied its store. */
enum { FORGET_TIMEOUT_MS = 10 };

struct attach {
    struct new_run run;
    struct agent_file agent;
    char default_name[NAME_MAX + 1];
    int64_t duration_ns; /* or 0 */
    bool ignores_seccomp;
    size_t left_out; /* descendants */
};

static void attach_free(struct attach *attach)
{
    new_run_free(&attach->run);
    agent_file_free(&attach->agent);
}

static json_t *ask_about_run(const struct attach *attach, const char *command, int timeout_ms,
                             struct error *error)
{
    json_auto_t *request =
        json_pack("{ss so}", "command", command, "target", json_sprintf("@%lld", attach->run.id));
    AUTO_CLOSE int connection = connection_open(AUTOSTART_NEVER, error);
    return connection < 0 ? NULL : connection_ask(connection, request, timeout_ms, error);
}

/* Replaces the error's message if the daemon knows the process. */
static void say_which_run(const struct target *target, struct error *error)
{
    json_auto_t *list = strcmp(error->code, ERROR_HAS_AGENT) ? NULL : live_runs_ask();
    const json_t *run = live_runs_find(list, target->process.pid);
    if (run)
        target_format_refusal(target, error, ERROR_HAS_AGENT,
                              "it is in run @%lld, %s, already. Ask that, as with gprofctl flat "
                              "@%lld --for 10s, or detach it first",
                              field_integer(run, "id"), field_text(run, "name"),
                              field_integer(run, "id"));
}

static void settings_free(struct start_settings *settings)
{
    buffer_free(&settings->variables);
    route_free(&settings->route);
}

static bool start_in(const struct attach *attach, struct target *target, bool is_first,
                     struct error *error)
{
    CLEANUP(settings_free)
    struct start_settings settings = {.agent = &attach->agent,
                                      .duration_ns =
                                          attach->duration_ns ? attach->duration_ns + GRACE_NS : 0};
    if (!route_prepare(&settings.route, target, attach->run.token, error))
        return false;
    new_run_add_variables(&attach->run, settings.route.directory, &settings.variables);
    buffer_printf(&settings.variables, WIRE_RUN_VARIABLE "=%s:%d:%u%c", attach->run.token_text,
                  is_first ? (int)target->process.inner_pid : 0, (unsigned)settings.route.listener,
                  0);
    if (settings.variables.failed)
        return error_no_memory(error);
    return attach_process(target, &settings, is_first ? FIRST_TIMEOUT_NS : DESCENDANT_TIMEOUT_NS,
                          error);
}

/* A run that nothing has joined is not left in the list. */
static bool attach_first(struct attach *attach, pid_t *pid, struct error *error)
{
    CLEANUP(target_close) struct target target = TARGET_NONE;
    if (!target_open(&target, *pid, &attach->agent, attach->ignores_seccomp, error)) {
        say_which_run(&target, error);
        return false;
    }
    *pid = target.process.pid;
    target_read_program_name(&target, attach->default_name, sizeof attach->default_name);
    if (!attach->run.name)
        attach->run.name = attach->default_name;
    if (!new_run_make_token(&attach->run, error) ||
        !new_run_begin(&attach->run, DAEMON_TIMEOUT_MS, error))
        return false;
    if (start_in(attach, &target, true, error))
        return true;
    struct error ignored;
    json_decref(ask_about_run(attach, "forget", FORGET_TIMEOUT_MS, &ignored));
    return false;
}

/* One that was forked since its parent was attached to has the agent already. */
static void attach_descendant(struct attach *attach, pid_t pid)
{
    CLEANUP(target_close) struct target target = TARGET_NONE;
    struct error error;
    if (target_open(&target, pid, &attach->agent, attach->ignores_seccomp, &error) &&
        start_in(attach, &target, false, &error))
        return;
    struct attach_point point = target_read_point(&target);
    if (!process_list_threads(&target.process) ||
        (point.state > ATTACH_IDLE && !memcmp(point.token, attach->run.token, sizeof point.token)))
        return;
    if (++attach->left_out <= MOST_WARNINGS) {
        say_which_run(&target, &error);
        output_message("%s", error.message);
    }
}

/* Those that are not attached to yet may fork meanwhile, so the list is read again. */
static bool attach_descendants(struct attach *attach, pid_t first, struct error *error)
{
    AUTO_ARRAY struct pids pids = {0};
    size_t done = 1;
    if (!ARRAY_PUSH(&pids.list, first))
        return error_no_memory(error);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        if (!family_add_descendants(&pids))
            return error_no_memory(error);
        if (done == pids.list.count)
            break;
        while (done < pids.list.count)
            attach_descendant(attach, pids.list.items[done++]);
    }
    if (attach->left_out)
        output_message("the run lacks %zu of the process's descendants.", attach->left_out);
    return true;
}

/* A daemon that is away for now does not end the wait. */
static bool is_over(const struct attach *attach)
{
    json_auto_t *list = live_runs_ask();
    const json_t *runs = json_object_get(list, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (field_integer(json_array_get(runs, i), "id") == attach->run.id)
            return false;
    return list;
}

static void wait_for_end(const struct attach *attach)
{
    sigset_t interruptions, before;
    sigemptyset(&interruptions);
    sigaddset(&interruptions, SIGINT);
    sigaddset(&interruptions, SIGTERM);
    sigprocmask(SIG_BLOCK, &interruptions, &before);
    if (isatty(STDERR_FILENO))
        output_message("recording %s%s. Ctrl-C stops and reports.",
                       attach->duration_ns ? "for " : "until it ends",
                       attach->duration_ns ? duration_format(attach->duration_ns).text : "");
    int64_t began = monotonic_ns();
    for (int64_t left = attach->duration_ns; !attach->duration_ns || left > 0;
         left = attach->duration_ns - (monotonic_ns() - began)) {
        bool is_last = attach->duration_ns && left <= LIVENESS_POLL_NS;
        struct timespec pause = {0, is_last ? left : LIVENESS_POLL_NS};
        if (sigtimedwait(&interruptions, NULL, &pause) > 0 || (!is_last && is_over(attach)))
            break;
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static bool wait_and_deliver(const struct attach *attach, struct error *error)
{
    const struct invocation *invocation = attach->run.invocation;
    struct error problem;
    wait_for_end(attach);
    json_auto_t *detached = ask_about_run(attach, "detach", DAEMON_TIMEOUT_MS, &problem);
    if (!detached && !is_over(attach))
        output_message("cannot detach: %s", problem.message);
    output_notes(detached);
    bool prints = !invocation->output || option_given(invocation, "report");
    return new_run_deliver(&attach->run, prints ? STDOUT_FILENO : -1, error);
}

static bool read_duration(struct attach *attach, const char *text, struct error *error)
{
    if (!text)
        return true;
    return duration_parse(text, &attach->duration_ns, error) &&
           ((attach->duration_ns && attach->duration_ns < INT64_MAX / 4) ||
            error_set(error, ERROR_USAGE, "--for takes a length of time such as 10s, not \"%s\"",
                      text));
}

static bool run_attach(struct invocation *invocation, struct error *error)
{
    CLEANUP(attach_free)
    struct attach attach = {.ignores_seccomp = option_given(invocation, "ignore-seccomp")};
    pid_t pid;
    if (!new_run_read_options(&attach.run, invocation, error) ||
        !read_duration(&attach, option_value(invocation, "for"), error) ||
        !family_find(invocation->operands[0], &pid, error) ||
        !agent_file_read(&attach.agent, error) || !attach_first(&attach, &pid, error) ||
        (!option_given(invocation, "no-children") && !attach_descendants(&attach, pid, error)))
        return false;
    if (attach.duration_ns || invocation->output || option_given(invocation, "report"))
        return wait_and_deliver(&attach, error);
    new_run_announce(&attach.run);
    return true;
}

static const struct command_option options[] = {
    NEW_RUN_OPTIONS,
    {"for", 0, "DURATION", "wait that long, detach, and print the flat profile"},
    {"report", 0, NULL, "the same, but wait for Ctrl-C or the program's end"},
    {"output", 'o', "FILE", "wait likewise, and save the profile to FILE instead"},
    {"ignore-seccomp", 0, NULL, "attach even if a seccomp filter might kill the process"},
    {0},
};

const struct command attach_command = {
    .name = "attach",
    .usage = "[OPTION...] PID|NAME",
    .summary = "profile a process that is already running",
    .description = "Loads the agent into a running process and its descendants, and returns once "
                   "they are recording. The run follows their threads and forks until `gprofctl "
                   "detach`. It needs the permission that a debugger does.",
    .options = options,
    .flags = TAKES_OUTPUT,
    .min_operands = 1,
    .max_operands = 1,
    .run = run_attach,
};
