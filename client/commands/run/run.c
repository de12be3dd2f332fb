/* gprofctl run: begins a run and starts a program in it. Whatever else fails, the program runs. */
#include <stdio.h>
#include <sys/random.h>

#include "client/base/installed.h"
#include "client/base/output.h"
#include "client/commands/run/launch.h"
#include "client/commands/save.h"
#include "client/connection/connection.h"
#include "client/connection/query.h"
#include "client/render/flat_profile.h"
#include "lib/analysis/json_values.h"
#include "lib/base/cleanup.h"
#include "lib/base/scan.h"
#include "lib/base/socket_dir.h"
#include "lib/symbols/program.h"

/* The most that a stopped daemon delays the program. */
enum { BEGIN_TIMEOUT_MS = 1500, MAX_NAME_SIZE = 255 };

static void launch_free(struct launch *launch)
{
    buffer_free(&launch->labels);
    free(launch->agent);
}

/* Whether a TARGET with this text would mean something other than the name. */
static bool is_usable_name(const char *name)
{
    const char *tilde = strrchr(name, '~'), *number = tilde ? tilde + 1 : name;
    return number[strspn(number, "0123456789")] && name[0] != '@' && !target_is_file(name) &&
           strlen(name) <= MAX_NAME_SIZE;
}

static bool read_labels(struct launch *launch, const struct invocation *invocation,
                        struct error *error)
{
    ARRAY_EACH (given, &invocation->options) {
        if (strcmp(given->option->name, "label") != 0)
            continue;
        const char *label = given->value;
        if (label[0] == '=' || !strchr(label, '=') || strchr(label, ','))
            return error_set(error, ERROR_USAGE,
                             "--label takes KEY=VALUE with no comma, as in version=1.2, not \"%s\"",
                             label);
        buffer_printf(&launch->labels, "%s%s", launch->labels.size ? "," : "", label);
    }
    return launch->labels.size < WIRE_MAX_TEXT ||
           error_set(error, ERROR_USAGE, "the labels take %zu bytes, and the limit is %d",
                     launch->labels.size, WIRE_MAX_TEXT - 1);
}

static bool read_options(struct launch *launch, const struct invocation *invocation,
                         struct error *error)
{
    const char *name = option_value(invocation, "name");
    *launch = (struct launch){
        .argv = invocation->operands,
        .name = name ? name : basename(invocation->operands[0]),
        .rate_hz = WIRE_DEFAULT_RATE,
        .wall = option_given(invocation, "wall"),
        .count = option_given(invocation, "count"),
        .paused = option_given(invocation, "paused"),
        .children = !option_given(invocation, "no-children"),
    };
    if (name && !is_usable_name(name))
        return error_set(
            error, ERROR_USAGE,
            "--name \"%s\" could not be a TARGET. A name has 1 to %d bytes and no /, is "
            "not a number, does not start with @, and does not end in ~N or .gprof",
            name, MAX_NAME_SIZE);
    return option_integer(invocation, "rate", WIRE_MIN_RATE, WIRE_MAX_RATE, &launch->rate_hz,
                          error) &&
           read_labels(launch, invocation, error);
}

static bool make_token(struct launch *launch, struct error *error)
{
    uint8_t bytes[WIRE_ID_SIZE];
    if (TEMP_FAILURE_RETRY(getrandom(bytes, sizeof bytes, 0)) != sizeof bytes)
        return error_set(error, ERROR_FAILED, "cannot get random bytes: %s", strerror(errno));
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(launch->token + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

static json_t *labels_json(const struct launch *launch)
{
    AUTO_FREE char *copy = strdup(buffer_text(&launch->labels));
    json_t *labels = copy ? json_array() : NULL;
    for (char *rest = copy, *label; (label = strsep(&rest, ",")) && *label;)
        json_list_add(&labels, text_to_json(label));
    return labels;
}

static json_t *ask_to_begin(const struct launch *launch, int timeout_ms, struct error *error)
{
    json_auto_t *request =
        json_pack("{ss ss so so}", "command", "begin", "token", launch->token, "name",
                  text_to_json(launch->name), "labels", labels_json(launch));
    AUTO_CLOSE int connection = connection_open(AUTOSTART_IF_ALLOWED, error);
    return connection < 0 ? NULL : connection_ask(connection, request, timeout_ms, error);
}

static void announce(const struct launch *launch, const json_t *begun, bool waits)
{
    long long tick_hz = field_integer(begun, "tick_hz");
    if (tick_hz > 0 && launch->rate_hz > tick_hz)
        output_message("the kernel's tick limits sampling to %lld Hz, not %lld. Seconds stay true, "
                       "since each sample then counts for more.",
                       tick_hz, launch->rate_hz);
    output_notes(begun);
    if (waits || !isatty(STDERR_FILENO))
        return;
    if (is_usable_name(launch->name))
        output_message("began run @%lld. See it with: gprofctl flat %s", launch->run_id,
                       launch->name);
    else
        output_message("began run @%lld. See it with: gprofctl flat @%lld", launch->run_id,
                       launch->run_id);
}

/* False if the agent must not be pointed at this socket directory. */
static bool begin_run(struct launch *launch, bool waits, struct error *error)
{
    json_auto_t *begun = ask_to_begin(launch, BEGIN_TIMEOUT_MS, error);
    if (begun) {
        launch->run_id = field_integer(begun, "id");
        announce(launch, begun, waits);
        return true;
    }
    struct socket_dir dir;
    struct error unsafe;
    if (!strcmp(error->code, ERROR_DENIED) || !socket_dir_find(&dir, NULL, &unsafe))
        return false;
    output_message("%s", error->message);
    output_message("starting %s anyway. Its profile will reach a daemon once one answers.",
                   launch->name);
    return true;
}

static bool is_disabled(void)
{
    const char *setting = getenv("GPROFD_DISABLE");
    return setting && (!strcmp(setting, "1") || scan_word(&setting, "on yes true"));
}

static bool prepare_profiling(struct launch *launch, const struct program *program, bool waits,
                              struct error *error)
{
    if (is_disabled())
        return error_set(error, ERROR_FAILED, "GPROFD_DISABLE is set");
    AUTO_BUFFER struct buffer obstacle = {0};
    if (program_obstacle(program, &obstacle)) {
        /* The loader of such a program would complain of the agent, or refuse to start. */
        if (program->cpu || program->musl)
            return error_set(error, ERROR_FAILED, "%s", buffer_text(&obstacle));
        output_message("%s", buffer_text(&obstacle));
    }
    launch->agent = installed_agent(error);
    if (launch->agent && strchr(launch->agent, ':'))
        return error_set(error, ERROR_FAILED,
                         "the loader cannot preload %s: install it at a path with no colon",
                         launch->agent);
    return launch->agent && make_token(launch, error) && begin_run(launch, waits, error) &&
           launch_set_environment(launch, error);
}

static bool print_report(const struct invocation *invocation, struct error *error)
{
    AUTO_PAGE struct page page = {0};
    json_auto_t *answer = query_answer(invocation, "flat", error);
    if (!answer || !page_begin(&page, invocation, STDERR_FILENO, FLAT_SCREENFUL, error))
        return false;
    lay_out_flat_profile(&page, answer);
    return page_print(&page, error);
}

static bool deliver(const struct launch *launch, const struct invocation *invocation,
                    struct error *error)
{
    if (!launch->agent)
        return error_set(error, ERROR_FAILED, "the program ran unprofiled");
    /* A token that the daemon knows gives the same run again. */
    json_auto_t *begun = launch->run_id ? NULL : ask_to_begin(launch, BEGIN_TIMEOUT_MS, error);
    if (!launch->run_id && !begun)
        return false;
    char target[32];
    snprintf(target, sizeof target, "@%lld", begun ? field_integer(begun, "id") : launch->run_id);
    struct invocation of_run = *invocation;
    of_run.target = target;
    return (!of_run.output || save_profile(&of_run, error)) &&
           (!option_given(invocation, "report") || print_report(&of_run, error));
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

static bool run_and_deliver(const struct launch *launch, struct invocation *invocation,
                            struct error *error)
{
    int status = 0, failure = launch_and_wait(launch, &status);
    if (failure)
        return cannot_run(invocation, failure, error);
    bool delivered = deliver(launch, invocation, error);
    if (!delivered)
        output_message("there is no profile of %s: %s", launch->name, error->message);
    invocation->exit_status = launch_pass_on_status(status);
    if (!delivered && !invocation->exit_status)
        invocation->exit_status = EXIT_FAILURE;
    return true;
}

static bool run_program(struct invocation *invocation, struct error *error)
{
    CLEANUP(launch_free) struct launch launch = {0};
    if (!read_options(&launch, invocation, error))
        return false;
    bool waits = invocation->output || option_given(invocation, "report");

    /* If there is no such file, starting it gives the exact reason. */
    struct program program;
    if (program_inspect(&program, launch.argv[0], error) &&
        !prepare_profiling(&launch, &program, waits, error)) {
        output_message("%s runs unprofiled: %s", launch.name, error->message);
        free(TAKE(launch.agent));
    }
    return waits ? run_and_deliver(&launch, invocation, error)
                 : cannot_run(invocation, launch_exec(&launch), error);
}

static const struct command_option options[] = {
    {"name", 0, "NAME", "the run's name (default: the program's base name)"},
    {"rate", 0, "HZ", "samples per CPU second, 1 to 1000 (default: 100)"},
    {"wall", 0, NULL, "also record where threads wait, for --metric wall"},
    {"count", 0, NULL, "count calls from the start, in a program built with count_cflags"},
    {"paused", 0, NULL, "record nothing until `gprofctl resume`"},
    {"no-children", 0, NULL, "profile only the first process"},
    {"label", 0, "KEY=VALUE", "tag the run; may be repeated"},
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
