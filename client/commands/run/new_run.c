/* Reads the options of a new run, and turns them into a request and the agent's variables. */
#include "client/commands/run/new_run.h"

#include <stdio.h>
#include <sys/random.h>

#include "client/base/output.h"
#include "client/commands/save.h"
#include "client/connection/connection.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "client/render/flat_profile.h"
#include "client/render/latency_text.h"
#include "lib/analysis/json_values.h"
#include "lib/base/cleanup.h"

/* Options that are each one variable. */
static const struct {
    const char *option;
    const char *entry;
} switches[] = {
    {"wall", "GPROFD_WALL=1"},     {"kernel", "GPROFD_KERNEL=1"},
    {"heap", "GPROFD_HEAP=1"},     {"count", "GPROFD_COUNT=1"},
    {"paused", "GPROFD_PAUSED=1"}, {"no-children", "GPROFD_CHILDREN=0"},
};

static bool read_labels(struct new_run *run, const struct invocation *invocation,
                        struct error *error)
{
    ARRAY_EACH (given, &invocation->options) {
        if (!option_is(given->option, "label"))
            continue;
        const char *label = given->value;
        if (label[0] == '=' || !strchr(label, '=') || strchr(label, ','))
            return error_set(error, ERROR_USAGE,
                             "--label takes KEY=VALUE with no comma, as in version=1.2, not \"%s\"",
                             label);
        buffer_printf(&run->labels, "%s%s", run->labels.size ? "," : "", label);
    }
    return run->labels.size < WIRE_MAX_TEXT ||
           error_set(error, ERROR_USAGE, "the labels take %zu bytes, and the limit is %d",
                     run->labels.size, WIRE_MAX_TEXT - 1);
}

bool new_run_read_options(struct new_run *run, const struct invocation *invocation,
                          struct error *error)
{
    run->invocation = invocation;
    run->name = option_value(invocation, "name");
    run->rate_hz = WIRE_DEFAULT_RATE;
    if (run->name && !target_is_name(run->name))
        return error_set(
            error, ERROR_USAGE,
            "--name \"%s\" could not be a TARGET. A name has 1 to %d bytes and no /, is "
            "not a number, does not start with @, and does not end in ~N or .gprof",
            run->name, MAX_NAME_SIZE);
    return option_integer(invocation, "rate", WIRE_MIN_RATE, WIRE_MAX_RATE, &run->rate_hz, error) &&
           option_heap_interval(invocation, &run->heap_interval, error) &&
           read_labels(run, invocation, error);
}

void new_run_free(struct new_run *run)
{
    buffer_free(&run->labels);
}

bool new_run_make_token(struct new_run *run, struct error *error)
{
    if (TEMP_FAILURE_RETRY(getrandom(run->token, sizeof run->token, 0)) != sizeof run->token)
        return error_set(error, ERROR_FAILED, "cannot get random bytes: %s", strerror(errno));
    for (size_t i = 0; i < sizeof run->token; i++)
        snprintf(run->token_text + 2 * i, 3, "%02x", run->token[i]);
    return true;
}

static json_t *labels_json(const struct new_run *run)
{
    AUTO_FREE char *copy = strdup(buffer_text(&run->labels));
    json_t *labels = copy ? json_array() : NULL;
    for (char *rest = copy, *label; (label = strsep(&rest, ",")) && *label;)
        json_list_add(&labels, text_to_json(label));
    return labels;
}

bool new_run_begin(struct new_run *run, int timeout_ms, struct error *error)
{
    json_auto_t *request = json_pack("{ss ss so so}", "command", "begin", "token", run->token_text,
                                     "name", text_to_json(run->name), "labels", labels_json(run));
    struct invocation with_options = *run->invocation;
    with_options.request = request;
    if (!request || !request_texts(&with_options, "time", "time", error))
        return error_no_memory(error);
    AUTO_CLOSE int connection = connection_open(AUTOSTART_IF_ALLOWED, error);
    json_auto_t *begun =
        connection < 0 ? NULL : connection_ask(connection, request, timeout_ms, error);
    if (!begun)
        return false;
    run->id = field_integer(begun, "id");
    long long tick_hz = field_integer(begun, "tick_hz");
    if (tick_hz > 0 && run->rate_hz > tick_hz && !option_given(run->invocation, "kernel"))
        output_message("the kernel's tick limits sampling to %lld Hz, not %lld. Seconds stay true, "
                       "since each sample then counts for more.",
                       tick_hz, run->rate_hz);
    if (option_given(run->invocation, "time") && !field_is_true(begun, "can_time"))
        output_message(
            "--time does nothing, since the running gprofd is too old. Replace it, after "
            "`gprofctl shutdown`");
    output_notes(begun);
    return true;
}

void new_run_announce(const struct new_run *run)
{
    if (!isatty(STDERR_FILENO))
        return;
    if (target_is_name(run->name))
        output_message("began run @%lld. See it with: gprofctl flat %s", run->id, run->name);
    else
        output_message("began run @%lld. See it with: gprofctl flat @%lld", run->id, run->id);
}

void new_run_add_variables(const struct new_run *run, const char *socket_dir,
                           struct buffer *variables)
{
    buffer_printf(variables, "GPROFD_SOCKET_DIR=%s%cGPROFD_GMON=0%c", socket_dir, 0, 0);
    buffer_printf(variables, "GPROFD_NAME=%s%cGPROFD_RATE=%lld%c", run->name, 0, run->rate_hz, 0);
    if (run->labels.size)
        buffer_printf(variables, "GPROFD_LABELS=%s%c", buffer_text(&run->labels), 0);
    if (run->heap_interval)
        buffer_printf(variables, "GPROFD_HEAP_INTERVAL=%u%c", (unsigned)run->heap_interval, 0);
    for (size_t i = 0; i < LENGTH_OF(switches); i++)
        if (option_given(run->invocation, switches[i].option))
            buffer_printf(variables, "%s%c", switches[i].entry, 0);
}

static bool print_report(const struct invocation *invocation, int fd, struct error *error)
{
    AUTO_PAGE struct page page = {0};
    json_auto_t *answer = query_answer(invocation, "flat", error);
    if (!answer || !page_begin(&page, invocation, fd, FLAT_SCREENFUL, error))
        return false;
    lay_out_flat_profile(&page, answer);
    if (option_given(invocation, "time")) {
        json_auto_t *latency = query_answer(invocation, "latency", error);
        if (!latency)
            return false;
        buffer_add(&page.text, "\n");
        lay_out_latency(&page, latency);
    }
    return page_print(&page, error);
}

bool new_run_deliver(const struct new_run *run, int report_fd, struct error *error)
{
    char target[32];
    snprintf(target, sizeof target, "@%lld", run->id);
    struct invocation of_run = *run->invocation;
    of_run.target = target;
    return (!of_run.output || save_profile(&of_run, error)) &&
           (report_fd < 0 || print_report(&of_run, report_fd, error));
}
