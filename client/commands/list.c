/* gprofctl list: the runs, each with its span and its CPU use and memory over time. */
#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "client/base/output.h"
#include "client/connection/query.h"
#include "client/options/selection_options.h"
#include "client/render/chart.h"
#include "client/render/page.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum { LEVELS = 8, NARROW_POINTS = 16, WIDE_POINTS = 32, WIDE_TERMINAL = 120 };

static const struct grid_column columns[] = {
    {NULL, "id", GRID_NUMBER, 0},
    {NULL, "name", GRID_ELASTIC, 0},
    {NULL, "state", GRID_TEXT, 0},
    {NULL, "pid", GRID_NUMBER, 2},
    {NULL, "started", GRID_TEXT, 0},
    {NULL, "span", GRID_NUMBER, 0},
    {NULL, "cpu", GRID_NUMBER, 1},
    {NULL, "cpu over time", GRID_TEXT, 0},
    {NULL, "peak at", GRID_TEXT, 4},
    {NULL, "memory", GRID_NUMBER, 1},
    {NULL, "memory over time", GRID_TEXT, 3},
    {NULL, "labels", GRID_TEXT, 5},
};

static size_t busiest_point(const json_t *points)
{
    size_t busiest = 0;
    for (size_t i = 1; i < json_array_size(points); i++)
        if (json_number_value(json_array_get(points, i)) >
            json_number_value(json_array_get(points, busiest)))
            busiest = i;
    return busiest;
}

/* Each line is scaled to its own peak. The lowest mark is for a stretch with next to nothing. */
static void add_sparkline(struct grid *grid, const json_t *points, double peak, bool utf8)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[LEVELS] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; i < json_array_size(points); i++) {
        double share = peak > 0 ? json_number_value(json_array_get(points, i)) / peak : 0;
        buffer_add(&line, (utf8 ? blocks : ascii)[lround(fmax(share, 0) * (LEVELS - 1))]);
    }
    grid_add(grid, "%s", buffer_text(&line));
}

/* In a form that --from takes, with no date if it is today. */
static void add_time(struct grid *grid, int64_t ns, int64_t now_ns)
{
    const int without_seconds = sizeof "2026-03-01 14:05" - 1;
    struct short_text time = time_format_local(ns);
    if (time_is_same_local_day(ns, now_ns))
        grid_add(grid, "%s", time.text + LOCAL_DATE_LENGTH);
    else
        grid_add(grid, "%.*s", without_seconds, time.text);
}

static void add_timeline(struct grid *grid, const json_t *timeline, int64_t now_ns, bool utf8)
{
    const json_t *points = json_object_get(timeline, "cpu_seconds");
    size_t busiest = busiest_point(points);
    double peak = json_number_value(json_array_get(points, busiest));
    add_sparkline(grid, points, peak, utf8);
    if (peak <= 0) {
        grid_skip(grid, 1);
        return;
    }
    int64_t from_ns = field_time(timeline, "from");
    int64_t step_ns = (field_time(timeline, "to") - from_ns) / (int64_t)json_array_size(points);
    add_time(grid, from_ns + step_ns * (int64_t)busiest, now_ns);
}

/* An ended run's is the last that it had. */
static void add_memory(struct grid *grid, const json_t *run, bool utf8)
{
    const json_t *points = json_object_get(json_object_get(run, "timeline"), "resident_bytes");
    double peak = json_number_value(json_array_get(points, busiest_point(points)));
    json_int_t bytes = field_integer(run, "resident_bytes");
    if (!bytes)
        bytes = json_integer_value(json_array_get(points, json_array_size(points) - 1));
    grid_add(grid, "%s", bytes ? size_format((uint64_t)bytes).text : "");
    add_sparkline(grid, peak > 0 ? points : NULL, peak, utf8);
}

/* The first live process, else the first, and how many more there are like it. */
static void add_pids(struct grid *grid, const json_t *run)
{
    const json_t *processes = json_object_get(run, "processes"), *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(processes); i++) {
        const json_t *process = json_array_get(processes, i);
        if (field_is_true(process, "live") == field_is_true(run, "live") && !count++)
            first = process;
    }
    if (count > 1)
        grid_add(grid, "%lld+%zu", field_integer(first, "pid"), count - 1);
    else if (count)
        grid_add(grid, "%lld", field_integer(first, "pid"));
    else
        grid_skip(grid, 1);
}

static void add_labels(struct grid *grid, json_t *labels)
{
    AUTO_BUFFER struct buffer text = {0};
    for (void *at = json_object_iter(labels); at; at = json_object_iter_next(labels, at))
        buffer_printf(&text, "%s%s=%s", text.size ? " " : "", json_object_iter_key(at),
                      field_text(labels, json_object_iter_key(at)));
    grid_add(grid, "%s", buffer_text(&text));
}

static void add_run(struct grid *grid, const json_t *run, int64_t now_ns, bool utf8)
{
    bool live = field_is_true(run, "live");
    int64_t started_ns = field_time(run, "started");
    int64_t ended_ns = live ? now_ns : field_time(run, "ended");
    grid_add(grid, "@%lld", field_integer(run, "id"));
    grid_add(grid, "%s", field_text(run, "name"));
    grid_add(grid, field_is_true(run, "paused") ? "paused" : live ? "live" : "ended");
    add_pids(grid, run);
    add_time(grid, started_ns, now_ns);
    grid_add(grid, "%s", duration_format(ended_ns > started_ns ? ended_ns - started_ns : 0).text);
    grid_add(grid, "%s", duration_format((int64_t)(field_number(run, "cpu_seconds") * 1e9)).text);
    add_timeline(grid, json_object_get(run, "timeline"), now_ns, utf8);
    add_memory(grid, run, utf8);
    add_labels(grid, json_object_get(run, "labels"));
}

static void lay_out(struct page *page, const json_t *answer, bool narrowed)
{
    const json_t *runs = json_object_get(answer, "runs");
    int64_t now_ns = realtime_ns();
    bool utf8 = chart_has_blocks();
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    for (size_t i = 0; i < json_array_size(runs); i++)
        add_run(&grid, json_array_get(runs, i), now_ns, utf8);
    grid_render(&page->text, &grid, page->width);

    if (!json_array_size(runs))
        page_say(page, "",
                 narrowed ? "No run matches. `gprofctl list` shows what there is."
                          : "There are no runs. Start one with: gprofctl run -- PROGRAM");
    if (field_integer(answer, "omitted")) {
        buffer_add(&page->text, "\n");
        page_say(page, "", "And %lld older runs: see them with `gprofctl list NAME --limit N`.",
                 field_integer(answer, "omitted"));
    }
    page_add_notes(page, answer);
}

static bool run_list(struct invocation *invocation, struct error *error)
{
    const char *name = invocation->operands[0];
    long long limit = 0;
    AUTO_PAGE struct page page = {0};
    if (!option_integer(invocation, "limit", 1, INT_MAX, &limit, error) ||
        !request_duration(invocation, "last", error) ||
        !page_begin(&page, invocation, STDOUT_FILENO, 0, error))
        return false;
    int points = page.width < WIDE_TERMINAL ? NARROW_POINTS : WIDE_POINTS;
    if ((name && !request_set(invocation, "name", text_to_json(name), error)) ||
        (limit && !request_set(invocation, "limit", json_integer(limit), error)) ||
        (!invocation->json && !request_set(invocation, "points", json_integer(points), error)))
        return false;

    json_auto_t *answer = query_daemon(invocation, "list", error);
    if (!answer)
        return false;
    if (invocation->json)
        return output_json(answer, error);
    lay_out(&page, answer, name || option_given(invocation, "last"));
    return page_print(&page, error);
}

static const struct command_option options[] = {
    {"last", 0, "DURATION", "only runs that were live this lately, and their CPU use since then"},
    {"limit", 0, "N", "show up to N runs (default: the live ones, and a few of each name)"},
    {0},
};

const struct command list_command = {
    .name = "list",
    .usage = "[NAME] [--last DURATION] [--limit N] [--json]",
    .summary = "list runs, live and ended",
    .description = "Lists runs, newest first. Each has its CPU use and resident memory over its "
                   "span, scaled to their own peaks: find a spike there, and give its time to "
                   "`gprofctl flat --from`. A pid of 812+3 is that process and three more.",
    .options = options,
    .flags = TAKES_JSON,
    .max_operands = 1,
    .run = run_list,
};
