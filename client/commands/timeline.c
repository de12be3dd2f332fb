/* gprofctl timeline: a chart of when the time was spent. */
#include <math.h>
#include <unistd.h>

#include "client/render/chart.h"
#include "client/render/page.h"
#include "lib/base/clock.h"
#include "lib/profile/points.h"

enum { SCREENFUL = 30, FIGURES_WIDTH = 46, LEAST_BAR = 12, LONGEST_BAR = 60 };

static int64_t width_ns(const json_t *point)
{
    return field_time(point, "to") - field_time(point, "from");
}

/* Points differ in width, so bars show rates, but for a level. A sliver at either end may hold a
 * whole batch. */
static double rate_of(const json_t *point, const struct metric *metric)
{
    double amount = field_number(point, metric->unit->name);
    return metric->merge == MERGE_LEVEL
               ? amount
               : amount * (double)SECOND / (double)later(width_ns(point), SECOND);
}

/* As --from and --to take them. The outer two are rounded outwards to whole seconds. */
static void add_times(struct grid *grid, const json_t *point, bool with_date)
{
    size_t skipped = with_date ? 0 : LOCAL_DATE_LENGTH;
    grid_add(grid, "%s", time_format_local(field_time(point, "from")).text + skipped);
    grid_add(grid, "%s", time_format_local(field_time(point, "to") + SECOND - 1).text + skipped);
}

static const json_t *find_peak(const json_t *points, const struct metric *metric)
{
    const json_t *peak = json_array_get(points, 0);
    for (size_t i = 1; i < json_array_size(points); i++)
        if (fabs(rate_of(json_array_get(points, i), metric)) > fabs(rate_of(peak, metric)))
            peak = json_array_get(points, i);
    return peak;
}

static void add_chart(struct page *page, const json_t *answer, const json_t *peak)
{
    const json_t *points = json_object_get(answer, "points");
    const struct metric *metric = field_metric(answer);
    const struct unit *unit = metric->unit;
    const struct grid_column columns[] = {
        {NULL, "from", GRID_TEXT, 0},       {NULL, "to", GRID_TEXT, 1},
        {NULL, "resident", GRID_NUMBER, 0}, {NULL, unit->name, GRID_NUMBER, 0},
        {NULL, "", GRID_ELASTIC, 0},
    };
    bool with_date = !time_is_same_local_day(field_time(answer, "from"), realtime_ns());
    bool has_blocks = chart_has_blocks();
    size_t used = FIGURES_WIDTH + (with_date ? 2 * LOCAL_DATE_LENGTH : 0);
    size_t room = page->width > used + LEAST_BAR ? page->width - used : LEAST_BAR;
    double most = fabs(rate_of(peak, metric));
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    AUTO_BUFFER struct buffer bar = {0};
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        buffer_truncate(&bar, 0);
        chart_add_bar(&bar, most > 0 ? fabs(rate_of(point, metric)) / most : 0,
                      room < LONGEST_BAR ? room : LONGEST_BAR, has_blocks);
        add_times(&grid, point, with_date);
        if (field_is_number(point, "resident_bytes"))
            grid_add_amount(&grid, metrics[METRIC_HEAP].unit,
                            field_number(point, "resident_bytes"));
        else
            grid_skip(&grid, 1);
        grid_add_amount(&grid, unit, field_number(point, unit->name));
        grid_add(&grid, "%s", buffer_text(&bar));
    }
    page->text.failed |= bar.failed;
    page_add_grid(page, &grid, 0, "points");
}

static void lay_out(struct page *page, const json_t *answer)
{
    const struct metric *metric = field_metric(answer);
    const struct unit *unit = metric->unit;
    const json_t *peak = find_peak(json_object_get(answer, "points"), metric);
    page_add_summary(page, answer);
    add_chart(page, answer, peak);
    if (rate_of(peak, metric) != 0) {
        buffer_add(&page->text, "\n");
        page_say(page, "", "The longest bar is %s%s, from %s.",
                 amount_phrase(unit, rate_of(peak, metric)).text,
                 metric->merge == MERGE_LEVEL ? "" : " a second",
                 time_format_local(field_time(peak, "from")).text);
    }
    page_add_notes(page, answer);
}

static bool run_timeline(struct invocation *invocation, struct error *error)
{
    long long points = invocation->json ? DEFAULT_POINTS : SCREENFUL;
    return option_integer(invocation, "points", 1, MAX_POINTS, &points, error) &&
           request_set(invocation, "points", json_integer(points), error) &&
           page_show_answer(invocation, "timeline", 0, lay_out, error);
}

static const struct command_option options[] = {
    {"points", 0, "N", "show about N stretches or fewer (default: 30, and 60 with --json)"},
    {0},
};

const struct command timeline_command = {
    .name = "timeline",
    .usage = "[TARGET] [SELECTION] [--points N] [--json]",
    .summary = "chart when the time was spent",
    .description = "Shows how much of the selection fell in each short stretch, so with --focus or "
                   "--label it follows one function or one kind of request. Give a line's times to "
                   "--from and --to to see what happened then. Beside it is the resident memory of "
                   "the whole run.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_JSON,
    .run = run_timeline,
};
