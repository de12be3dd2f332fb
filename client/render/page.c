/* Lays out the heading, the table and the notes of a report. */
#include "client/render/page.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "client/base/output.h"
#include "client/connection/query.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

enum { MAX_PARAGRAPH_SIZE = 4096 };

bool page_begin(struct page *page, const struct invocation *invocation, int fd, size_t screenful,
                struct error *error)
{
    const char *names = option_value(invocation, "names");
    long long limit = isatty(fd) ? (long long)screenful : 0;
    if (!option_integer(invocation, "limit", 0, INT_MAX, &limit, error))
        return false;
    *page = (struct page){.fd = fd,
                          .width = output_width(fd),
                          .limit = limit ? (size_t)limit : SIZE_MAX,
                          .keep_names = names && !strcmp(names, "full")};
    return true;
}

bool page_print(const struct page *page, struct error *error)
{
    return file_write_buffer(page->fd == STDERR_FILENO ? "/dev/stderr" : "-", &page->text, error);
}

void page_free(struct page *page)
{
    buffer_free(&page->text);
}

bool page_show_answer(const struct invocation *invocation, const char *name, size_t screenful,
                      void (*lay_out)(struct page *page, const json_t *answer), struct error *error)
{
    AUTO_PAGE struct page page = {0};
    if (!page_begin(&page, invocation, STDOUT_FILENO, screenful, error))
        return false;
    json_auto_t *answer = query_answer(invocation, name, error);
    if (!answer)
        return false;
    if (invocation->json)
        return output_json(answer, error);
    lay_out(&page, answer);
    return page_print(&page, error);
}

void page_say(struct page *page, const char *label, const char *format, ...)
{
    char text[MAX_PARAGRAPH_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* A newline in a name must not start a line. */
    AUTO_BUFFER struct buffer safe = {0};
    text_add_safe(&safe, text);
    page->text.failed |= safe.failed;
    buffer_add(&page->text, label);
    text_add_wrapped(&page->text, buffer_text(&safe), strlen(label), page->width);
}

void add_window(struct buffer *out, const json_t *summary)
{
    int64_t from_ns = field_time(summary, "from"), to_ns = field_time(summary, "to");
    size_t skipped = time_is_same_local_day(from_ns, to_ns) ? LOCAL_DATE_LENGTH : 0;
    buffer_printf(out, "%s to %s (%s)", time_format_local(from_ns).text,
                  time_format_local(to_ns).text + skipped, duration_format(to_ns - from_ns).text);
}

void page_add_total(struct page *page, const char *label, const json_t *summary)
{
    const struct unit *unit = field_unit(summary);
    AUTO_BUFFER struct buffer error = {0};
    if (field_number(summary, "error_bytes") > 0)
        buffer_printf(&error, " (+-%s)",
                      amount_phrase(unit, field_number(summary, "error_bytes")).text);
    page_say(page, label, "%s%s of %s in %lld samples",
             amount_phrase(unit, field_number(summary, unit->total_field)).text,
             buffer_text(&error), field_metric(summary)->title, field_integer(summary, "samples"));
}

void page_add_losses(struct page *page, const char *label, const json_t *summary)
{
    long long samples = field_integer(summary, "lost_samples");
    long long calls = field_integer(summary, "lost_calls");
    if (samples || calls)
        page_say(page, label, LOSSES_FORMAT, samples, calls);
}

void page_add_summary(struct page *page, const json_t *summary)
{
    AUTO_BUFFER struct buffer window = {0};
    add_window(&window, summary);
    page_say(page, "", "%s, %s", field_text(summary, "name"), buffer_text(&window));
    page_add_total(page, "Sampled: ", summary);
    if (!field_metric(summary)->is_of_heap)
        page_say(page, "", "Threads: user %.2f s, system %.2f s, wall %.2f s",
                 field_number(summary, "user_seconds"), field_number(summary, "system_seconds"),
                 field_number(summary, "wall_seconds"));
    page_add_losses(page, "Warning: ", summary);
    buffer_add(&page->text, "\n");
}

void page_add_grid(struct page *page, struct grid *grid, size_t left_out, const char *things)
{
    grid->keep_names = page->keep_names;
    grid_render(&page->text, grid, page->width);
    if (left_out || grid->shortened)
        buffer_add(&page->text, "\n");
    if (left_out)
        page_say(page, "", "And %zu more %s: --limit 0 shows all.", left_out, things);
    if (grid->shortened)
        page_say(page, "", "Names are shortened to fit: --names full shows them whole.");
}

void page_add_notes(struct page *page, const json_t *answer)
{
    const json_t *notes = json_object_get(answer, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *note = json_string_value(json_array_get(notes, i));
        if (!i)
            buffer_add(&page->text, "\n");
        page_say(page, "Note: ", "%s", note ? note : "");
    }
}

void grid_add_seconds(struct grid *grid, double seconds)
{
    grid_add(grid, "%.2f", seconds);
}

void grid_add_amount(struct grid *grid, const struct unit *unit, double amount)
{
    grid_add(grid, "%s", amount_number(unit, amount).text);
}

void grid_add_percent(struct grid *grid, double part, double whole)
{
    if (isnan(whole))
        grid_skip(grid, 1);
    else
        grid_add(grid, "%.1f", whole > 0 ? 100 * part / whole : 0);
}

void grid_add_calls(struct grid *grid, const json_t *row)
{
    long long calls = field_integer(row, "calls"),
              recursive = field_integer(row, "recursive_calls");
    if (!field_is_number(row, "calls"))
        grid_skip(grid, 1);
    else if (recursive)
        grid_add(grid, "%lld+%lld", calls, recursive);
    else
        grid_add(grid, "%lld", calls);
}
