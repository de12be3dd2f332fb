/* Fills in the page's template with its style, its script and the data to show. */
#include <inttypes.h>
#include <string.h>

#include "common/own_labels.h"
#include "lib/analysis/answers.h"
#include "lib/flame/assets.h"
#include "lib/flame/flame.h"

/* Copies the template up to a mark, and returns what follows the mark. */
static const char *copy_up_to(struct buffer *out, const char *template, const char *mark)
{
    const char *found = strstr(template, mark);
    if (!found) {
        out->failed = true;
        return "";
    }
    buffer_append(out, template, (size_t)(found - template));
    return found + strlen(mark);
}

/* Those that a graph can show, with the default first. */
static void add_metrics(struct buffer *out)
{
    const char *separator = "";
    buffer_add(out, "{\"metrics\":[");
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++) {
        if (!metric_makes_profile(metric))
            continue;
        buffer_printf(out, "%s{\"name\":\"%s\",\"title\":\"%s\",\"adds_up\":%s,", separator,
                      metric->name, metric->title, metric->merge != MERGE_LEVEL ? "true" : "false");
        buffer_printf(out, "\"unit\":\"%s\",\"raw_unit\":\"%s\",\"raw_per_unit\":%" PRIu64 ",",
                      metric->unit->name, metric->unit->raw_name, metric->unit->raw_per_unit);
        buffer_printf(out, "\"is_variant\":%s,", metric_is_variant(metric) ? "true" : "false");
        buffer_printf(out, "\"states\":\"%s\"}", metric->includes_waiting ? THREAD_STATES : "");
        separator = ",";
    }
    buffer_add(out, "]");
}

/* Writes up to the members of the data that differ by page, and returns the rest of the template.
 */
static const char *begin_page(struct buffer *out)
{
    const char *rest = copy_up_to(out, (const char *)flame_html, "{{style}}");
    buffer_add(out, (const char *)flame_style);
    rest = copy_up_to(out, rest, "{{data}}");
    add_metrics(out);
    return rest;
}

static bool end_page(struct buffer *out, const char *rest)
{
    buffer_add(out, "}");
    rest = copy_up_to(out, rest, "{{script}}");
    buffer_add(out, (const char *)flame_script);
    buffer_add(out, rest);
    return !out->failed;
}

static void add_profile(struct buffer *out, const char *key, const struct profile *profile)
{
    buffer_printf(out, ",\"%s\":", key);
    out->failed |= !flame_write_data(out, profile);
}

/* In JSON a "<" can only be in a string, where it could end the script element. */
static int append_json_text(const char *text, size_t size, void *out)
{
    for (const char *bracket; (bracket = memchr(text, '<', size)); text = bracket + 1) {
        buffer_append(out, text, (size_t)(bracket - text));
        buffer_add(out, "\\u003c");
        size -= (size_t)(bracket + 1 - text);
    }
    buffer_append(out, text, size);
    return 0;
}

static void add_json(struct buffer *out, const char *key, const json_t *value)
{
    buffer_printf(out, ",\"%s\":", key);
    if (!value ||
        json_dump_callback(value, append_json_text, out, JSON_COMPACT | ANSWER_PRECISION) != 0)
        out->failed = true;
}

bool flame_write(struct buffer *out, const struct profile *profile, const json_t *request)
{
    const char *rest = begin_page(out);
    add_profile(out, "profile", profile);
    if (request)
        add_json(out, "request", request);
    return end_page(out, rest);
}

static void add_side_request(struct buffer *out, const char *key, const json_t *request,
                             enum diff_side side)
{
    struct error error;
    json_auto_t *own = diff_side_request(request, side, &error);
    json_t *functions = json_object_get(request, "functions");
    if (own && functions && json_object_set(own, "functions", functions) != 0)
        out->failed = true;
    add_json(out, key, own);
}

bool flame_write_diff(struct buffer *out, const struct profile *base, const struct profile *changed,
                      const json_t *request, const json_t *answer)
{
    const char *rest = begin_page(out);
    add_profile(out, "profile", changed);
    add_side_request(out, "request", request, DIFF_NEW);
    add_profile(out, "base", base);
    add_side_request(out, "base_request", request, DIFF_BASE);
    add_json(out, "diff", answer);
    return end_page(out, rest);
}

bool flame_write_run_browser(struct buffer *out, const char *runs)
{
    const char *rest = begin_page(out);
    buffer_add(out, ",\"list\":");
    append_json_text(runs, strlen(runs), out);
    return end_page(out, rest);
}
