/* gprofctl threads: user, system and wall time by thread or by process. */
#include "client/render/page.h"

enum { SCREENFUL = 40, TITLE_WIDTH = 56 };

static void add_row(struct grid *grid, const json_t *row, bool is_process)
{
    double cpu = field_number(row, "cpu_seconds"), wall = field_number(row, "wall_seconds");
    long long number = field_integer(row, is_process ? "threads" : "tid");
    grid_add(grid, "%lld", field_integer(row, "pid"));
    if (number)
        grid_add(grid, "%lld", number);
    else
        grid_add(grid, "many");
    grid_add_seconds(grid, cpu);
    grid_add_seconds(grid, field_number(row, "user_seconds"));
    grid_add_seconds(grid, field_number(row, "system_seconds"));
    if (field_is_number(row, "queued_seconds"))
        grid_add_seconds(grid, field_number(row, "queued_seconds"));
    else
        grid_skip(grid, 1);
    grid_add_seconds(grid, wall);
    if (number && wall > 0)
        grid_add_percent(grid, cpu, wall);
    else
        grid_skip(grid, 1);
    grid_add(grid, field_is_true(row, "live") ? "live" : "ended");
    grid_add(grid, "%s",
             field_text(row, is_process && *field_text(row, "title") ? "title" : "name"));
}

static void lay_out(struct page *page, const json_t *answer, bool by_process)
{
    /* Titles are long, and matter more than the details. */
    unsigned detail = by_process ? 3 : 0;
    const struct grid_column columns[] = {
        {NULL, "pid", GRID_NUMBER, 0},
        {NULL, by_process ? "threads" : "tid", GRID_NUMBER, detail},
        {"cpu", "seconds", GRID_NUMBER, 0},
        {"user", "seconds", GRID_NUMBER, detail},
        {"system", "seconds", GRID_NUMBER, detail},
        {"queued", "seconds", GRID_NUMBER, 0},
        {"wall", "seconds", GRID_NUMBER, 0},
        {"%", "busy", GRID_NUMBER, 1},
        {NULL, "state", GRID_TEXT, 2},
        {NULL, "name", GRID_ELASTIC, 0},
    };
    const char *things = by_process ? "processes" : "threads";
    const json_t *rows = json_object_get(answer, things);
    size_t count = json_array_size(rows), shown = count < page->limit ? count : page->limit;
    AUTO_GRID struct grid grid = {.columns = columns,
                                  .column_count = LENGTH_OF(columns),
                                  .comfortable_width = by_process ? TITLE_WIDTH : 0};
    for (size_t i = 0; i < shown; i++)
        add_row(&grid, json_array_get(rows, i), by_process);

    page_add_summary(page, answer);
    if (count)
        page_add_grid(page, &grid, count - shown, things);
    else
        page_say(page, "", "There are no %s to show.", things);
    page_add_notes(page, answer);
}

static void lay_out_threads(struct page *page, const json_t *answer)
{
    lay_out(page, answer, false);
}

static void lay_out_processes(struct page *page, const json_t *answer)
{
    lay_out(page, answer, true);
}

static bool run_threads(struct invocation *invocation, struct error *error)
{
    const char *by = option_value(invocation, "by");
    bool by_process = by && !strcmp(by, "process");
    return page_show_answer(invocation, "threads", SCREENFUL,
                            by_process ? lay_out_processes : lay_out_threads, error);
}

static const struct command_option options[] = {
    {"by", 0, "thread|process", "one row for each thread (the default) or for each process"},
    LIMIT_OPTION,
    {0},
};

const struct command threads_command = {
    .name = "threads",
    .usage = "[TARGET] [SELECTION] [--by thread|process] [--limit N] [--json]",
    .summary = "show user, system and wall time by thread",
    .description = "Shows each thread's user and system time, from the kernel, how long it was "
                   "queued for a CPU, and how long it existed in the window, busiest first. A "
                   "process is shown by its title, if it set one. A tid of \"many\" is the sum of "
                   "short-lived threads of one name.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_JSON,
    .run = run_threads,
};
