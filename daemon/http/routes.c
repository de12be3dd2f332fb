/* The table of paths, and what those for scrapers ask. */
#include "daemon/http/routes.h"

#include <event2/http.h>

#include "daemon/http/page.h"
#include "daemon/http/prometheus.h"
#include "lib/base/scan.h"
#include "lib/formats/pprof.h"
#include "lib/symbols/symbolize.h"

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

static bool has_past_window(const json_t *message)
{
    return json_object_get(message, "last") || json_object_get(message, "from") ||
           json_object_get(message, "to");
}

/* Waits for the next stretch, unless a past one is asked for or `seconds` comes to 0. */
static bool ask_stretch(json_t *message, const struct evkeyvalq *query, int seconds,
                        struct error *error)
{
    if (!parameters_read_selection(message, query, error))
        return false;

    const char *given = evhttp_find_header(query, "seconds");
    if (has_past_window(message))
        return !given || error_set(error, ERROR_USAGE,
                                   "seconds waits for the next stretch, and last, from and to name "
                                   "a past one; give only one kind");
    return (!given || read_seconds(given, &seconds, error)) &&
           (!seconds || message_set(message, "for", json_integer(seconds), error));
}

static bool ask_scrape(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    return ask_stretch(message, query, HTTP_DEFAULT_SCRAPE_SECONDS, error);
}

/* As in Go, these two answer at once, and differ only in their default sample type. */
static bool ask_heap(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    return ask_stretch(message, query, 0, error) &&
           message_set(message, "metric", json_string(metrics[METRIC_HEAP].name), error);
}

static bool ask_allocs(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    return ask_stretch(message, query, 0, error) &&
           message_set(message, "metric", json_string(metrics[METRIC_ALLOC].name), error);
}

static bool ask_live_runs(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    (void)query;
    return message_set(message, "command", json_string("list"), error) &&
           message_set(message, "live", json_true(), error) &&
           message_set(message, "points", json_integer(0), error);
}

static bool ask_status(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    (void)query;
    return message_set(message, "command", json_string("status"), error);
}

/* Only scrapers have limits, and they always wait for their stretch. */
static bool write_pprof(struct profile *profile, const json_t *message, struct buffer *body,
                        struct error *error)
{
    bool scraped = json_object_get(message, "for");
    return (scraped ? pprof_write_scrape : pprof_write)(body, profile) || error_no_memory(error);
}

/* With `seconds`, Go gives the change in all four types. */
static bool write_heap(struct profile *profile, const json_t *message, struct buffer *body,
                       struct error *error)
{
    if (json_object_get(message, "for"))
        pprof_put_growth_for_heap(profile);
    return (has_past_window(message) ? pprof_write : pprof_write_scrape)(body, profile) ||
           error_no_memory(error);
}

#define BINARY "application/octet-stream"
#define JSON "application/json"

/* Those under /page/ serve the front page's script, and change with it. */
static const struct http_route routes[] = {
    {"/", "text/html; charset=utf-8", .ask = page_ask_runs, .render = page_render_front},
    {"/debug/pprof/profile", BINARY, "profile.pb.gz", ask_scrape, .write = write_pprof,
     .detail = SYMBOLIZE_LINES},
    {"/debug/pprof/heap", BINARY, "heap.pb.gz", ask_heap, .write = write_heap,
     .detail = SYMBOLIZE_LINES},
    {"/debug/pprof/allocs", BINARY, "allocs.pb.gz", ask_allocs, .write = write_heap,
     .detail = SYMBOLIZE_LINES},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", .ask = ask_status,
     .render = prometheus_render_metrics},
    {"/targets", JSON, .ask = ask_live_runs, .render = prometheus_render_targets},
    {"/page/runs", JSON, .ask = page_ask_runs, .render = page_render_runs},
    {"/page/timeline", JSON, .ask = page_ask_timeline},
    {"/page/latency", JSON, .ask = page_ask_latency},
    {"/page/diff", JSON, .ask = page_ask_diff},
    {"/page/profile", JSON, .ask = parameters_read_selection, .write = page_write_profile},
    {"/page/pprof", BINARY, "profile.pb.gz", parameters_read_selection, .write = write_pprof,
     .detail = SYMBOLIZE_LINES},
};

const struct http_route *http_route_find(const char *path, struct error *error)
{
    for (size_t i = 0; i < LENGTH_OF(routes); i++)
        if (!strcmp(path, routes[i].path))
            return &routes[i];
    error_format(error, ERROR_NOT_FOUND,
                 "there is nothing at '%.200s'; gprofd serves /, /metrics, /targets and "
                 "/debug/pprof/profile?target=NAME&seconds=N, with heap and allocs beside profile",
                 path);
    return NULL;
}
