/* Checks the options of a SELECTION before anything is asked. */
#include "client/options/selection_options.h"

#include <stdio.h>

#include "common/own_labels.h"
#include "lib/analysis/json_values.h"
#include "lib/analysis/select/selection.h"
#include "lib/base/clock.h"
#include "lib/base/timestamp.h"

static char metric_choices[128];

__attribute__((constructor)) static void list_metric_choices(void)
{
    AUTO_BUFFER struct buffer names = {0};
    add_metric_names(&names, "|");
    snprintf(metric_choices, sizeof metric_choices, "%s", buffer_text(&names));
}

const struct command_option selection_options[] = {
    {"last", 0, "DURATION", "only the last stretch of this length, such as 30s or 1h30m"},
    {"from", 0, "TIME", "only since TIME, such as 14:05, '2026-03-01 14:05' or '10m ago'"},
    {"to", 0, "TIME", "only until TIME"},
    {"for", 0, "DURATION", "wait this long, and report exactly that stretch"},
    {"count", 0, NULL, "with --for: count calls meanwhile"},
    {"functions", 0, "GLOB", "with --count: count only these functions"},
    {"metric", 0, metric_choices,
     "what to measure: CPU time unless you choose; wall time counts waiting too"},
    {"thread", 0, "TID|NAME", "only the threads with this id or name, which may be a glob"},
    {"process", 0, "GLOB", "only processes with this title at the time, as ps shows it"},
    {"state", 0, THREAD_STATES, "only the wall time spent on a CPU, waiting for one, or blocked"},
    {"hide-idle", 0, NULL, "leave out threads that did next to nothing in the window"},
    {"label", 0, "KEY=VALUE", "only what has this label; may be repeated"},
    {"focus", 0, "GLOB", "only stacks through a function; may be repeated"},
    {"ignore", 0, "GLOB", "drop stacks through a function; may be repeated"},
    {"slower-than", 0, "DURATION", "only what happened inside timed calls that took longer"},
    {"faster-than", 0, "DURATION", "only what happened inside timed calls that took less"},
    {"inside", 0, "GLOB", "only what happened inside timed calls of these functions"},
    {"inline", 0, NULL, "show inlined functions as frames of their own"},
    {"names", 0, "short|full", "short drops template arguments and parameters, and merges"},
    {0},
};

const char *request_window_key(const json_t *request)
{
    static const char *const keys[] = {"last", "from", "to", "for"};
    for (size_t i = 0; i < LENGTH_OF(keys); i++)
        if (json_object_get(request, keys[i]))
            return keys[i];
    return NULL;
}

bool request_text(struct invocation *invocation, const char *option, const char *key,
                  struct error *error)
{
    const char *text = option_value(invocation, option);
    return !text || request_set(invocation, key, text_to_json(text), error);
}

bool request_texts(struct invocation *invocation, const char *option, const char *key,
                   struct error *error)
{
    if (!option_given(invocation, option))
        return true;
    json_t *texts = json_array();
    ARRAY_EACH (given, &invocation->options)
        if (option_is(given->option, option))
            json_list_add(&texts, text_to_json(given->value));
    return request_set(invocation, key, texts, error);
}

bool request_flag(struct invocation *invocation, const char *option, const char *key,
                  struct error *error)
{
    return !option_given(invocation, option) || request_set(invocation, key, json_true(), error);
}

static bool blame_option(const char *option, struct error *error)
{
    return error_set(error, ERROR_USAGE, "--%s: %s", option, error->message);
}

static bool request_duration_as(struct invocation *invocation, const char *option, const char *key,
                                struct error *error)
{
    const char *text = option_value(invocation, option);
    int64_t ns;
    if (!text)
        return true;
    if (!duration_parse(text, &ns, error))
        return blame_option(option, error);
    if (!ns)
        return error_set(error, ERROR_USAGE, "--%s %s is no time at all: try 30s", option, text);
    return request_set(invocation, key, json_seconds((uint64_t)ns), error);
}

bool request_duration(struct invocation *invocation, const char *option, struct error *error)
{
    return request_duration_as(invocation, option, option, error);
}

static bool request_time(struct invocation *invocation, const char *option, const char *key,
                         int64_t now_ns, int64_t *ns, struct error *error)
{
    const char *text = option_value(invocation, option);
    if (!text)
        return true;
    if (!time_parse(text, now_ns, ns, error))
        return blame_option(option, error);
    return request_set(invocation, key, json_string(time_format_rfc3339(*ns).text), error);
}

bool request_times(struct invocation *invocation, bool base, struct error *error)
{
    const char *from = base ? "base-from" : "from", *to = base ? "base-to" : "to";
    int64_t now_ns = realtime_ns(), from_ns = INT64_MIN, to_ns = INT64_MAX;
    if (!request_time(invocation, from, base ? "base_from" : "from", now_ns, &from_ns, error) ||
        !request_time(invocation, to, base ? "base_to" : "to", now_ns, &to_ns, error))
        return false;
    return from_ns < to_ns ||
           error_set(error, ERROR_USAGE,
                     "--%s \"%s\" is not before --%s \"%s\". Write, say, --%s 14:05 --%s 14:10",
                     from, option_value(invocation, from), to, option_value(invocation, to), from,
                     to);
}

static bool is_shared_option(const struct invocation *invocation, const char *name)
{
    ARRAY_EACH (given, &invocation->options)
        for (const struct command_option *shared = selection_options; shared->name; shared++)
            if (given->option == shared && !strcmp(shared->name, name))
                return true;
    return false;
}

static bool check_combination(const struct invocation *invocation, struct error *error)
{
    static const char *const clashes[][2] = {
        {"for", "last"}, {"for", "from"}, {"for", "to"}, {"last", "from"}};
    for (size_t i = 0; i < LENGTH_OF(clashes); i++)
        if (option_given(invocation, clashes[i][0]) && option_given(invocation, clashes[i][1]))
            return error_set(error, ERROR_USAGE, "--%s and --%s each choose the window: give one",
                             clashes[i][0], clashes[i][1]);
    if (option_given(invocation, "count") && !option_given(invocation, "for"))
        return error_set(error, ERROR_USAGE,
                         "--count needs --for, as in --count --for 10s. To leave counting on, use "
                         "`gprofctl count on`");
    if (is_shared_option(invocation, "functions") && !option_given(invocation, "count"))
        return error_set(error, ERROR_USAGE,
                         "--functions narrows --count. To narrow the report, use --focus");
    return true;
}

bool selection_options_read(struct invocation *invocation, struct error *error)
{
    struct selection checked;
    return request_duration(invocation, "last", error) &&
           request_duration(invocation, "for", error) && request_times(invocation, false, error) &&
           check_combination(invocation, error) &&
           request_flag(invocation, "count", "count", error) &&
           request_text(invocation, "functions", "functions", error) &&
           request_text(invocation, "metric", "metric", error) &&
           request_text(invocation, "thread", "thread", error) &&
           request_text(invocation, "process", "process", error) &&
           request_text(invocation, "state", "state", error) &&
           request_flag(invocation, "hide-idle", "hide_idle", error) &&
           request_texts(invocation, "label", "labels", error) &&
           request_texts(invocation, "focus", "focus", error) &&
           request_texts(invocation, "ignore", "ignore", error) &&
           request_duration_as(invocation, "slower-than", "slower_than", error) &&
           request_duration_as(invocation, "faster-than", "faster_than", error) &&
           request_text(invocation, "inside", "inside", error) &&
           request_flag(invocation, "inline", "inline", error) &&
           request_text(invocation, "names", "names", error) &&
           selection_from_json(&checked, invocation->request, error);
}

bool option_require_time(const struct invocation *invocation, const char *what, struct error *error)
{
    const char *name = option_value(invocation, "metric");
    const struct metric *metric = name ? metric_with_name(name) : NULL;
    return !metric || metric->unit->is_time ||
           error_set(
               error, ERROR_USAGE,
               "%s can hold only time and calls, and --metric %s is in %s. Use `gprofctl flat`, "
               "`graph` or `export --format pprof`",
               what, name, metric->unit->name);
}

bool option_heap_interval(const struct invocation *invocation, uint64_t *bytes, struct error *error)
{
    const char *text = option_value(invocation, "heap-interval");
    return !text || (size_parse(text, bytes, error) &&
                     ((*bytes >= WIRE_MIN_HEAP_INTERVAL && *bytes <= WIRE_MAX_HEAP_INTERVAL) ||
                      error_set(error, ERROR_USAGE,
                                "--heap-interval is %.100s, and must be from %d KiB to %d MiB",
                                text, WIRE_MIN_HEAP_INTERVAL >> 10, WIRE_MAX_HEAP_INTERVAL >> 20)));
}
