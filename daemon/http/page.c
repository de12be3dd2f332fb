/* Serves the front page. lib/flame/page/served/ is the other side of these requests. */
#include "daemon/http/page.h"

#include "daemon/store/rollup.h"
#include "lib/base/clock.h"
#include "lib/base/timestamp.h"
#include "lib/flame/flame.h"

bool page_ask_runs(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    static const struct parameter known[] = {
        {"id", "id", PARAMETER_NUMBER},
        {"name_contains", "name_contains", PARAMETER_TEXT},
        {"limit", "limit", PARAMETER_NUMBER},
        {"last", "last", PARAMETER_TEXT},
        {0},
    };
    return message_set(message, "command", json_string("list"), error) &&
           parameters_read(message, query, known, error);
}

bool page_ask_timeline(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    static const struct parameter known[] = {{"points", "points", PARAMETER_NUMBER}, {0}};
    return message_set(message, "command", json_string("timeline"), error) &&
           parameters_read_selection(message, query, error) &&
           parameters_read(message, query, known, error);
}

bool page_ask_latency(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    static const struct parameter known[] = {{"heat_map", "heat_map", PARAMETER_TEXT}, {0}};
    return page_ask_timeline(message, query, error) &&
           message_set(message, "command", json_string("latency"), error) &&
           parameters_read(message, query, known, error);
}

bool page_ask_diff(json_t *message, const struct evkeyvalq *query, struct error *error)
{
    static const struct parameter known[] = {
        {"base", "base", PARAMETER_TEXT},
        {"base_from", "base_from", PARAMETER_TEXT},
        {"base_to", "base_to", PARAMETER_TEXT},
        {"per_second", "per_second", PARAMETER_FLAG},
        {0},
    };
    return message_set(message, "command", json_string("diff"), error) &&
           parameters_read_selection(message, query, error) &&
           parameters_read(message, query, known, error);
}

bool page_write_profile(struct profile *profile, const json_t *message, struct buffer *body,
                        struct error *error)
{
    (void)message;
    return flame_write_data(body, profile) || error_no_memory(error);
}

bool page_render_runs(struct buffer *body, const char *list, const char *host)
{
    (void)host;
    buffer_printf(body, "{\"now\":\"%s\",\"steps\":[", time_format_rfc3339(realtime_ns()).text);
    for (int i = 0; i < TIER_COUNT; i++)
        buffer_printf(body, "%s{\"age\":%lld,\"width\":%lld}", i ? "," : "",
                      (long long)(rollup_tiers[i].age_ns / SECOND),
                      (long long)(rollup_tiers[i].width_ns / SECOND));
    buffer_add(body, "],");
    buffer_add(body, list + strlen("{"));
    return !body->failed;
}

bool page_render_front(struct buffer *body, const char *list, const char *host)
{
    AUTO_BUFFER struct buffer runs = {0};
    return page_render_runs(&runs, list, host) && flame_write_run_browser(body, buffer_text(&runs));
}
