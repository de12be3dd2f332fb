/* Renders the live runs for Prometheus's HTTP service discovery. */
#include <jansson.h>
#include <string.h>

#include "daemon/http/prometheus.h"
#include "lib/base/cleanup.h"
#include "lib/base/text.h"
#include "lib/formats/label_name.h"

/* Pyroscope refuses a series with over 30 labels, and adds about ten of its own. */
enum { MAX_TARGET_LABELS = 16 };

static void keep_shared_labels(json_t *shared, const json_t *labels)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(shared, next, key, value)
    {
        if (!json_equal(value, json_object_get(labels, key)))
            json_object_del(shared, key);
    }
}

/* An object that gives each live name its labels. */
static json_t *gather_names(const json_t *runs)
{
    json_auto_t *names = json_object();
    for (size_t i = 0; names && i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        const char *name = json_string_value(json_object_get(run, "name"));
        if (!name || !json_is_true(json_object_get(run, "live")))
            continue;
        json_t *labels = json_object_get(run, "labels"), *shared = json_object_get(names, name);
        if (shared)
            keep_shared_labels(shared, labels);
        else if (json_object_set_new(names, name, labels ? json_copy(labels) : json_object()) != 0)
            return NULL;
    }
    return TAKE(names);
}

static void add_label(struct buffer *body, const char *name, const char *value)
{
    buffer_printf(body, ", \"%s\": ", name);
    text_add_json(body, value);
}

/* Two keys may fit to one name, and the first keeps it. */
static void add_run_labels(struct buffer *body, json_t *labels)
{
    json_auto_t *taken = json_object();
    const char *key;
    json_t *value;
    json_object_foreach(labels, key, value)
    {
        AUTO_BUFFER struct buffer fitted = {0};
        label_name_add(&fitted, key);
        const char *name = buffer_text(&fitted);
        if (!json_is_string(value) || json_object_get(taken, name) ||
            json_object_size(taken) == MAX_TARGET_LABELS)
            continue;
        body->failed |= fitted.failed || json_object_set_new(taken, name, json_true()) != 0;
        add_label(body, name, json_string_value(value));
    }
}

/* Whether TARGET syntax could take a name for a pid, an id or an earlier run. */
static bool looks_like_other_target(const char *name)
{
    return name[strspn(name, "0123456789")] == '\0' || name[0] == '@' || strchr(name, '~');
}

static void add_group(struct buffer *body, const char *name, json_t *labels, const char *host)
{
    buffer_add(body, "\n  {\"targets\": [");
    text_add_json(body, host);
    buffer_add(body, "], \"labels\": {\"__param_target\": ");
    text_add_json(body, name);
    if (looks_like_other_target(name))
        add_label(body, "__param_literal", "1");
    add_label(body, "service_name", name);
    add_run_labels(body, labels);
    buffer_add(body, "}}");
}

bool prometheus_render_targets(struct buffer *body, const char *list, const char *host)
{
    json_auto_t *answer = json_loads(list, 0, NULL);
    json_auto_t *names = answer ? gather_names(json_object_get(answer, "runs")) : NULL;
    if (!names)
        return false;

    const char *name, *separator = "";
    json_t *labels;
    buffer_add(body, "[");
    json_object_foreach(names, name, labels)
    {
        buffer_add(body, separator);
        add_group(body, name, labels, host);
        separator = ",";
    }
    buffer_add(body, "\n]\n");
    return !body->failed;
}
