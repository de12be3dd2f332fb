/* The table of paths, and the reading of their parameters. */
#include "daemon/http/routes.h"

#include <event2/http.h>

#include "daemon/http/prometheus.h"
#include "lib/base/scan.h"
#include "lib/base/text.h"
#include "lib/flame/flame.h"
#include "lib/formats/pprof.h"
#include "lib/symbols/symbolize.h"

enum { TIMELINE_POINTS = 240 };

/* A query parameter, and the key of the control request that it becomes. */
struct parameter {
    const char *name;
    const char *key;
    bool repeats;
};

static const struct parameter selection_parameters[] = {
    {"target", "target", false}, {"metric", "metric", false}, {"thread", "thread", false},
    {"names", "names", false},   {"last", "last", false},     {"from", "from", false},
    {"to", "to", false},         {"label", "labels", true},   {"focus", "focus", true},
    {"ignore", "ignore", true},
};

/* Takes the reference to `value`, where NULL means out of memory. */
static bool set(json_t *message, const char *key, json_t *value, struct error *error)
{
    return json_object_set_new(message, key, value) == 0 || error_no_memory(error);
}

static bool add_parameter(json_t *message, const struct parameter *parameter, const char *value,
                          struct error *error)
{
    json_t *known = json_object_get(message, parameter->key);
    if (!parameter->repeats)
        return known || set(message, parameter->key, text_to_json(value), error);
    if (!known && !set(message, parameter->key, json_array(), error))
        return false;
    json_t *list = json_object_get(message, parameter->key);
    return json_array_append_new(list, text_to_json(value)) == 0 || error_no_memory(error);
}

/* As in Go's server, the first value of a parameter counts, and unknown ones are passed over. */
static bool ask_selection(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    for (const struct evkeyval *given = query->tqh_first; given; given = given->next.tqe_next)
        for (size_t i = 0; i < LENGTH_OF(selection_parameters); i++)
            if (*given->value && !strcmp(given->key, selection_parameters[i].name) &&
                !add_parameter(message, &selection_parameters[i], given->value, error))
                return false;
    return true;
}

static bool read_seconds(const char *text, int *seconds, struct error *error)
{
    const char *next = text;
    if (!scan_digits(&next, 1, 9, seconds) || *next || *seconds < 1 ||
        *seconds > HTTP_MAX_SCRAPE_SECONDS)
        return error_set(error, ERROR_USAGE,
                         "seconds is '%.100s', and must be a whole number from 1 to %d", text,
                         HTTP_MAX_SCRAPE_SECONDS);
    return true;
}

/* Waits for the next stretch, as Go's endpoint does, unless a past one is asked for. */
static bool ask_scrape(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    if (!ask_selection(message, query, error))
        return false;
    const char *literal = evhttp_find_header(query, "literal");
    if (literal && !strcmp(literal, "1") && !set(message, "literal", json_true(), error))
        return false;

    const char *given = evhttp_find_header(query, "seconds");
    if (json_object_get(message, "last") || json_object_get(message, "from") ||
        json_object_get(message, "to"))
        return !given || error_set(error, ERROR_USAGE,
                                   "seconds waits for the next stretch, and last, from and to name "
                                   "a past one; give only one kind");
    int seconds = HTTP_DEFAULT_SCRAPE_SECONDS;
    return (!given || read_seconds(given, &seconds, error)) &&
           set(message, "for", json_integer(seconds), error);
}

static bool ask_runs(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    const char *last = evhttp_find_header(query, "last");
    return set(message, "command", json_string("list"), error) &&
           set(message, "points", json_integer(TIMELINE_POINTS), error) &&
           (!last || set(message, "last", text_to_json(last), error));
}

static bool ask_front_page(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    (void)query;
    return ask_runs(message, &(struct evkeyvalq){0}, error);
}

static bool ask_live_runs(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    (void)query;
    return set(message, "command", json_string("list"), error) &&
           set(message, "live", json_true(), error) &&
           set(message, "points", json_integer(0), error);
}

static bool ask_status(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    (void)query;
    return set(message, "command", json_string("status"), error);
}

/* Only scrapers have limits, and they always wait for their stretch. */
static bool write_pprof(struct profile *profile, const json_t *message, struct buffer *body,
                        struct error *error)
{
    bool scraped = json_object_get(message, "for");
    return (scraped ? pprof_write_scrape : pprof_write)(body, profile) || error_no_memory(error);
}

static bool write_page_data(struct profile *profile, const json_t *message, struct buffer *body,
                            struct error *error)
{
    (void)message;
    return flame_write_data(body, profile) || error_no_memory(error);
}

static bool render_front_page(struct buffer *body, const char *answer, const char *host)
{
    (void)host;
    return flame_write_run_browser(body, answer);
}

#define BINARY "application/octet-stream"
#define JSON "application/json"

/* Those under /page/ serve the front page's script, and change with it. */
static const struct http_route routes[] = {
    {"/", "text/html; charset=utf-8", .ask = ask_front_page, .render = render_front_page},
    {"/debug/pprof/profile", BINARY, "profile.pb.gz", ask_scrape, .write = write_pprof,
     .detail = SYMBOLIZE_LINES},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", .ask = ask_status,
     .render = prometheus_render_metrics},
    {"/targets", JSON, .ask = ask_live_runs, .render = prometheus_render_targets},
    {"/page/runs", JSON, .ask = ask_runs},
    {"/page/profile", JSON, .ask = ask_selection, .write = write_page_data},
    {"/page/pprof", BINARY, "profile.pb.gz", ask_selection, .write = write_pprof,
     .detail = SYMBOLIZE_LINES},
};

const struct http_route *http_route_find(const char *path, struct error *error)
{
    for (size_t i = 0; i < LENGTH_OF(routes); i++)
        if (!strcmp(path, routes[i].path))
            return &routes[i];
    error_format(error, ERROR_NOT_FOUND,
                 "there is nothing at '%.200s'; gprofd serves /, /metrics, /targets and "
                 "/debug/pprof/profile?target=NAME&seconds=N",
                 path);
    return NULL;
}
