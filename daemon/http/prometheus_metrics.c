/* Renders the daemon's status as Prometheus metrics. */
#include <jansson.h>

#include "daemon/http/prometheus.h"
#include "lib/base/array.h"
#include "lib/base/fields.h"
#include "lib/base/text.h"

struct figure {
    const char *name;
    const char *section; /* of the status, or NULL for its top */
    const char *key;
    const char *help;
};

/* A name that ends in _total is a counter. */
static const struct figure figures[] = {
    {"agents", NULL, "agents", "Profiled processes that are connected."},
    {"live_runs", NULL, "live_runs", "Runs that have a live process."},
    {"runs", NULL, "runs", "Runs in the history, live or ended."},
    {"uptime_seconds", NULL, "uptime_seconds", "How long the daemon has run."},
    {"batches_total", NULL, "batches", "Batches received from agents."},
    {"samples_total", NULL, "samples", "Stack samples received from agents."},
    {"lost_samples_total", NULL, "lost_samples", "Stack samples that were dropped."},
    {"lost_calls_total", NULL, "lost_calls", "Calls that went uncounted."},
    {"refused_connections_total", NULL, "refused_connections",
     "Connections to the Unix sockets that were turned away."},
    {"store_bytes", "store", "bytes", "The size of the history on disk."},
    {"store_limit_bytes", "store", "max_bytes", "The size to which the history is held."},
    {"store_writable", "store", "writable", "1 while the history can be written, else 0."},
    {"store_pending_bytes", "store", "unstored_bytes", "What waits in memory to be written."},
};

static void add_heading(struct buffer *body, const char *name, const char *help)
{
    const char *last_word = strrchr(name, '_');
    bool counts = last_word && !strcmp(last_word, "_total");
    buffer_printf(body, "# HELP gprofd_%s %s\n# TYPE gprofd_%s %s\n", name, help, name,
                  counts ? "counter" : "gauge");
}

static void add_value(struct buffer *body, const json_t *value)
{
    if (json_is_real(value))
        buffer_printf(body, " %.15g\n", json_real_value(value));
    else
        buffer_printf(body, " %lld\n", json_is_true(value) ? 1 : json_integer_value(value));
}

/* The format has no escape for a control character, so those are spelled out first. */
static void add_label_value(struct buffer *body, const json_t *text)
{
    AUTO_BUFFER struct buffer safe = {0};
    text_add_safe(&safe, json_is_string(text) ? json_string_value(text) : "");
    buffer_add(body, "\"");
    for (const char *byte = buffer_text(&safe); *byte; byte++) {
        if (*byte == '"' || *byte == '\\')
            buffer_add(body, "\\");
        buffer_append(body, byte, 1);
    }
    buffer_add(body, "\"");
    body->failed |= safe.failed;
}

static void add_names(struct buffer *body, const json_t *names)
{
    add_heading(body, "cpu_seconds_total", "CPU time of the profiled processes, by run name.");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *entry = json_array_get(names, i);
        buffer_add(body, "gprofd_cpu_seconds_total{name=");
        add_label_value(body, json_object_get(entry, "name"));
        buffer_add(body, "}");
        add_value(body, json_object_get(entry, "cpu_seconds"));
    }
}

/* Leaves the labels open. */
static void add_call_series(struct buffer *body, const char *suffix, const json_t *function)
{
    static const char *const labels[] = {"name", "function", "module"};
    buffer_printf(body, "gprofd_call_duration_seconds_%s", suffix);
    for (size_t i = 0; i < LENGTH_OF(labels); i++) {
        buffer_printf(body, "%s%s=", i ? "," : "{", labels[i]);
        add_label_value(body, json_object_get(function, labels[i]));
    }
}

static void add_timed_calls(struct buffer *body, const json_t *functions)
{
    if (json_array_size(functions))
        buffer_add(body,
                   "# HELP gprofd_call_duration_seconds How long the calls of timed functions "
                   "took, by run name.\n# TYPE gprofd_call_duration_seconds histogram\n");
    for (size_t i = 0; i < json_array_size(functions); i++) {
        const json_t *function = json_array_get(functions, i), *bucket = NULL;
        const json_t *buckets = json_object_get(function, "buckets");
        for (size_t at = 0; at < json_array_size(buckets); at++) {
            bucket = json_array_get(buckets, at);
            add_call_series(body, "bucket", function);
            if (field_is_number(bucket, "up_to_seconds"))
                buffer_printf(body, ",le=\"%g\"}", field_number(bucket, "up_to_seconds"));
            else
                buffer_add(body, ",le=\"+Inf\"}");
            add_value(body, json_object_get(bucket, "calls"));
        }
        add_call_series(body, "sum", function);
        buffer_add(body, "}");
        add_value(body, json_object_get(function, "total_seconds"));
        add_call_series(body, "count", function);
        buffer_add(body, "}");
        add_value(body, json_object_get(bucket, "calls"));
    }
}

bool prometheus_render_metrics(struct buffer *body, const char *status, const char *host)
{
    (void)host;
    json_auto_t *answer = json_loads(status, 0, NULL);
    if (!answer)
        return false;

    add_heading(body, "build_info", "Always 1, with the daemon's version as a label.");
    buffer_add(body, "gprofd_build_info{version=");
    add_label_value(body, json_object_get(answer, "version"));
    buffer_add(body, "} 1\n");
    for (const struct figure *figure = figures; figure < figures + LENGTH_OF(figures); figure++) {
        const json_t *section = figure->section ? json_object_get(answer, figure->section) : answer;
        const json_t *value = json_object_get(section, figure->key);
        if (!value)
            continue;
        add_heading(body, figure->name, figure->help);
        buffer_printf(body, "gprofd_%s", figure->name);
        add_value(body, value);
    }
    add_names(body, json_object_get(answer, "names"));
    add_timed_calls(body, json_object_get(answer, "timed_calls"));
    return !body->failed;
}
