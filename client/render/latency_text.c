/* Draws the tables and histograms of timed calls. */
#include "client/render/latency_text.h"

#include <math.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

enum { DETAILED_FUNCTIONS = 3, SHOWN_CALLS = 5, SHOWN_FRAMES = 12, BAR_WIDTH = 40 };

/* A row of the histogram for each doubling, or for finer steps while that makes few rows. */
enum { MOST_ROWS = 20, FINEST_ROWS_PER_DOUBLING = 8 };

static struct short_text duration_of(double seconds)
{
    return duration_format((int64_t)llround(fmin(seconds, 9e9) * 1e9));
}

static void add_duration(struct grid *grid, const json_t *row, const char *key)
{
    if (field_is_number(row, key))
        grid_add(grid, "%s", duration_of(field_number(row, key)).text);
    else
        grid_add(grid, "-");
}

static void add_table(struct page *page, const json_t *functions)
{
    static const char *const durations[] = {"total_seconds", "p50_seconds", "p90_seconds",
                                            "p99_seconds", "max_seconds"};
    static const struct grid_column columns[] = {
        {NULL, "calls", GRID_NUMBER, 0},   {NULL, "total", GRID_NUMBER, 2},
        {NULL, "median", GRID_NUMBER, 0},  {NULL, "90%", GRID_NUMBER, 3},
        {NULL, "99%", GRID_NUMBER, 0},     {NULL, "max", GRID_NUMBER, 0},
        {NULL, "running", GRID_NUMBER, 1}, {NULL, "name", GRID_ELASTIC, 0},
    };
    size_t count = json_array_size(functions), shown = count < page->limit ? count : page->limit;
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    for (size_t i = 0; i < shown; i++) {
        const json_t *function = json_array_get(functions, i);
        const json_t *oldest = json_array_get(json_object_get(function, "running"), 0);
        grid_add(&grid, "%lld", field_integer(function, "calls"));
        for (size_t key = 0; key < LENGTH_OF(durations); key++)
            add_duration(&grid, function, durations[key]);
        if (oldest)
            add_duration(&grid, oldest, "seconds");
        else
            grid_skip(&grid, 1);
        grid_add_function(&grid, "", field_text(function, "name"));
    }
    page_add_grid(page, &grid, count - shown, "functions");
}

/* Rows begin where buckets do, so that their counts are exact. */
static int row_of(const json_t *bucket, int per_doubling)
{
    int exponent;
    double fraction = frexp(fmax(round(field_number(bucket, "from_seconds") * 1e9), 1), &exponent);
    return exponent * per_doubling + (int)((2 * fraction - 1) * per_doubling);
}

static double row_start(int row, int per_doubling)
{
    return ldexp(1 + (double)(row % per_doubling) / per_doubling, row / per_doubling - 1) / 1e9;
}

static long long calls_in_row(const json_t *buckets, int row, int per_doubling)
{
    long long calls = 0;
    for (size_t i = 0; i < json_array_size(buckets); i++)
        if (row_of(json_array_get(buckets, i), per_doubling) == row)
            calls += field_integer(json_array_get(buckets, i), "calls");
    return calls;
}

static void add_histogram(struct page *page, const json_t *buckets)
{
    const json_t *first = json_array_get(buckets, 0);
    const json_t *last = json_array_get(buckets, json_array_size(buckets) - 1);
    int steps = FINEST_ROWS_PER_DOUBLING;
    while (steps > 1 && row_of(last, steps) - row_of(first, steps) >= MOST_ROWS)
        steps /= 2;
    long long most = 1;
    for (int row = row_of(first, steps); row <= row_of(last, steps); row++)
        most = (long long)fmax((double)most, (double)calls_in_row(buckets, row, steps));
    int digits = (int)log10((double)most) + 1;
    for (int row = row_of(first, steps); row <= row_of(last, steps); row++) {
        long long calls = calls_in_row(buckets, row, steps);
        buffer_printf(&page->text, "  %7s to %-7s %*lld%s", duration_of(row_start(row, steps)).text,
                      duration_of(row_start(row + 1, steps)).text, digits, calls, calls ? " " : "");
        buffer_repeat(&page->text, '#', (size_t)ceil((double)calls / (double)most * BAR_WIDTH));
        buffer_add(&page->text, "\n");
    }
}

static void add_stack(struct page *page, const json_t *stack)
{
    AUTO_BUFFER struct buffer names = {0};
    size_t depth = json_array_size(stack);
    for (size_t i = 0; i < depth && i < SHOWN_FRAMES; i++) {
        const char *name = json_string_value(json_array_get(stack, i));
        buffer_printf(&names, "%s%.200s", i ? " < " : "", name ? name : "");
    }
    page_say(page, "      ", "%s%s", buffer_text(&names), depth > SHOWN_FRAMES ? " < ..." : "");
}

static void add_call(struct page *page, const json_t *call)
{
    AUTO_BUFFER struct buffer labels = {0};
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(call, "labels"), key, value)
    {
        if (json_is_string(value) && key[0] != '[')
            buffer_printf(&labels, ", %s=%s", key, json_string_value(value));
    }
    int64_t started_ns = field_time(call, "started");
    page_say(page, "    ", "%s from %s.%03d, thread %lld (%s)%s",
             duration_of(field_number(call, "seconds")).text, time_format_local(started_ns).text,
             (int)(started_ns % SECOND / MILLISECOND), field_integer(call, "tid"),
             field_text(call, "thread"), buffer_text(&labels));
}

static void add_calls(struct page *page, const char *title, const json_t *calls)
{
    if (json_array_size(calls))
        buffer_printf(&page->text, "\n  %s\n", title);
    const json_t *previous = NULL;
    for (size_t i = 0; i < json_array_size(calls) && i < SHOWN_CALLS; i++) {
        const json_t *call = json_array_get(calls, i), *stack = json_object_get(call, "stack");
        add_call(page, call);
        if (json_equal(stack, previous))
            page_say(page, "      ", "with the same stack");
        else
            add_stack(page, stack);
        previous = stack;
    }
}

static void add_details(struct page *page, const json_t *function, bool in_full)
{
    const json_t *running = json_object_get(function, "running");
    if (!json_array_size(running) && !(in_full && field_integer(function, "calls")))
        return;
    buffer_add(&page->text, "\n");
    page_say(page, "", "%s, in %s", field_text(function, "name"),
             basename(field_text(function, "module")));
    if (in_full && json_array_size(json_object_get(function, "histogram"))) {
        add_histogram(page, json_object_get(function, "histogram"));
        add_calls(page, "Slowest:", json_object_get(function, "slowest"));
    }
    add_calls(page, "Still running:", running);
}

static void add_losses(struct page *page, const json_t *function)
{
    static const struct {
        const char *key, *reason;
    } losses[] = {
        {"unreturned_calls", "never returned, as after an exception, a longjmp or an exit"},
        {"interrupted_calls", "had not returned when timing was switched off"},
        {"untimed_calls", "ran untimed, past the limits on calls in progress and on call sites"},
    };
    for (size_t i = 0; i < LENGTH_OF(losses); i++) {
        long long calls = field_integer(function, losses[i].key);
        if (calls)
            page_say(page, "Left out: ", "%lld call%s of %s %s.", calls, calls == 1 ? "" : "s",
                     field_text(function, "name"), losses[i].reason);
    }
}

void lay_out_latency(struct page *page, const json_t *answer)
{
    const json_t *functions = json_object_get(answer, "functions");
    size_t count = json_array_size(functions);
    AUTO_BUFFER struct buffer window = {0};
    add_window(&window, answer);
    page_say(page, "", "%s, %s", field_text(answer, "name"), buffer_text(&window));
    page_add_losses(page, "Warning: ", answer);
    if (count) {
        buffer_add(&page->text, "\n");
        add_table(page, functions);
    }
    for (size_t i = 0; i < count && i < page->limit; i++)
        add_losses(page, json_array_get(functions, i));
    for (size_t i = 0; i < count && i < page->limit; i++)
        add_details(page, json_array_get(functions, i), i < DETAILED_FUNCTIONS);
    if (count > DETAILED_FUNCTIONS) {
        buffer_add(&page->text, "\n");
        page_say(page, "", "For another function's histogram and slowest calls, add --functions.");
    }
    page_add_notes(page, answer);
}

static void add_change(struct grid *grid, const json_t *change, const char *key)
{
    const json_t *base = json_object_get(change, "base"), *new = json_object_get(change, "new");
    double before = field_number(base, key);
    add_duration(grid, base, key);
    add_duration(grid, new, key);
    if (before > 0 && field_is_number(new, key))
        grid_add(grid, "%+.0f%%", (field_number(new, key) - before) * 100 / before);
    else
        grid_skip(grid, 1);
}

void page_add_latency_changes(struct page *page, const json_t *changes)
{
    static const char *const durations[] = {"p50_seconds", "p90_seconds", "p99_seconds",
                                            "max_seconds"};
    static const struct grid_column columns[] = {
        {"calls", "base", GRID_NUMBER, 6},    {"calls", "new", GRID_NUMBER, 5},
        {"median", "base", GRID_NUMBER, 0},   {"median", "new", GRID_NUMBER, 0},
        {"median", "change", GRID_NUMBER, 0}, {"90%", "base", GRID_NUMBER, 9},
        {"90%", "new", GRID_NUMBER, 8},       {"90%", "change", GRID_NUMBER, 1},
        {"99%", "base", GRID_NUMBER, 0},      {"99%", "new", GRID_NUMBER, 0},
        {"99%", "change", GRID_NUMBER, 0},    {"max", "base", GRID_NUMBER, 4},
        {"max", "new", GRID_NUMBER, 3},       {"max", "change", GRID_NUMBER, 7},
        {NULL, "name", GRID_ELASTIC, 0},
    };
    size_t count = json_array_size(changes), shown = count < page->limit ? count : page->limit;
    if (!count)
        return;
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    for (size_t i = 0; i < shown; i++) {
        const json_t *change = json_array_get(changes, i);
        grid_add_calls(&grid, json_object_get(change, "base"));
        grid_add_calls(&grid, json_object_get(change, "new"));
        for (size_t key = 0; key < LENGTH_OF(durations); key++)
            add_change(&grid, change, durations[key]);
        grid_add_function(&grid, "", field_text(change, "name"));
    }
    buffer_add(&page->text, "\nTimed calls:\n\n");
    page_add_grid(page, &grid, count - shown, "timed functions");
}
