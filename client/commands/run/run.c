/* gprofctl run: begins a run and starts a program in it. Whatever else fails, the program runs. */
#include "client/base/installed.h"
#include "client/base/kernel_access.h"
#include "client/base/output.h"
#include "client/commands/run/launch.h"
#include "lib/base/cleanup.h"
#include "lib/base/scan.h"
#include "lib/base/socket_dir.h"
#include "lib/symbols/program.h"

/* The most that a stopped daemon delays the program. */
enum { BEGIN_TIMEOUT_MS = 1500 };

static void launch_free(struct launch *launch)
{
    new_run_free(&launch->run);
    free(launch->agent);
}

/* False if the agent must not be pointed at this socket directory. */
static bool begin_run(struct launch *launch, bool waits, struct error *error)
{
    if (new_run_begin(&launch->run, BEGIN_TIMEOUT_MS, error)) {
        if (!waits)
            new_run_announce(&launch->run);
        return true;
    }
    struct socket_dir dir;
    struct error unsafe;
    if (!strcmp(error->code, ERROR_DENIED) || !socket_dir_find(&dir, NULL, &unsafe))
        return false;
    output_message("%s", error->message);
    output_message("starting %s anyway. Its profile will reach a daemon once one answers.",
                   launch->run.name);
    return true;
}

static bool prepare_profiling(struct launch *launch, const struct program *program, bool waits,
                              struct error *error)
{
    if (switch_says(getenv("GPROFD_DISABLE"), true))
        return error_set(error, ERROR_FAILED, "GPROFD_DISABLE is set");
    AUTO_BUFFER struct buffer obstacle = {0};
    if (program_obstacle(program, &obstacle)) {
        /* The loader of such a program would complain of the agent, or refuse to start. */
        if (program->cpu || program->musl)
            return error_set(error, ERROR_FAILED, "%s", buffer_text(&obstacle));
        output_message("%s", buffer_text(&obstacle));
    }
    const char *refusal =
        option_given(launch->run.invocation, "kernel") ? kernel_access_refusal() : NULL;
    if (refusal)
        output_message("profiling without kernel frames, since %s.", refusal);
    launch->agent = installed_agent(error);
    if (launch->agent && strchr(launch->agent, ':'))
        return error_set(error, ERROR_FAILED,
                         "the loader cannot preload %s: install it at a path with no colon",
                         launch->agent);
    return launch->agent && new_run_make_token(&launch->run, error) &&
           begin_run(launch, waits, error) && launch_set_environment(launch, error);
}

static bool deliver(struct launch *launch, const struct invocation *invocation, struct error *error)
{
    if (!launch->agent)
        return error_set(error, ERROR_FAILED, "the program ran unprofiled");
    /* A token that the daemon knows gives the same run again. */
    return (launch->run.id || new_run_begin(&launch->run, BEGIN_TIMEOUT_MS, error)) &&
           new_run_deliver(&launch->run, option_given(invocation, "report") ? STDERR_FILENO : -1,
                           error);
}

static bool cannot_run(struct invocation *invocation, int reason, struct error *error)
{
    const char *program = invocation->operands[0];
    invocation->exit_status = reason == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    bool is_here = reason == ENOENT && !strchr(program, '/') && access(program, X_OK) == 0;
    if (is_here)
        return error_set(error, ERROR_FAILED, "cannot run %s: it is not on PATH. Try ./%s", program,
                         program);
    return error_set(error, ERROR_FAILED, "cannot run %s: %s", program, strerror(reason));
}

static bool run_and_deliver(struct launch *launch, struct invocation *invocation,
                            struct error *error)
{
    int status = 0, failure = launch_and_wait(launch, &status);
    if (failure)
        return cannot_run(invocation, failure, error);
    bool delivered = deliver(launch, invocation, error);
    if (!delivered)
        output_message("there is no profile of %s: %s", launch->run.name, error->message);
    invocation->exit_status = launch_pass_on_status(status);
    if (!delivered && !invocation->exit_status)
        invocation->exit_status = EXIT_FAILURE;
    return true;
}

static bool run_program(struct invocation *invocation, struct error *error)
{
    CLEANUP(launch_free) struct launch launch = {.argv = invocation->operands};
    if (!new_run_read_options(&launch.run, invocation, error))
        return false;
    if (!launch.run.name)
        launch.run.name = basename(program_in_command(launch.argv));
    bool waits = invocation->output || option_given(invocation, "report");

    /* If there is no such file, starting it gives the exact reason. */
    struct program program;
    if (program_inspect(&program, launch.argv[0], error) &&
        !prepare_profiling(&launch, &program, waits, error)) {
        output_message("%s runs unprofiled: %s", launch.run.name, error->message);
        free(TAKE(launch.agent));
    }
    return waits ? run_and_deliver(&launch, invocation, error)
                 : cannot_run(invocation, launch_exec(&launch), error);
}

static const struct command_option options[] = {
    NEW_RUN_OPTIONS,
    {"report", 0, NULL, "wait, then print the flat profile to standard error"},
    {"output", 'o', "FILE", "wait, then save the profile to FILE"},
    {0},
};

const struct command run_command = {
    .name = "run",
    .usage = "[OPTION...] -- PROGRAM [ARG...]",
    .summary = "start a program under the profiler",
    .description = "Begins a run and becomes the program, so the pid, signals, streams and exit "
                   "status are the program's own. The run follows its threads and children. A "
                   "daemon is started for this user if there is none.",
    .options = options,
    .flags = TAKES_OUTPUT | TAKES_PROGRAM,
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .run = run_program,
};
