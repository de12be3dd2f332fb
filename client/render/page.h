/* A report for people while it is being laid out, and the parts that every report has. */
#ifndef CLIENT_RENDER_PAGE_H
#define CLIENT_RENDER_PAGE_H

#include "client/options/command.h"
#include "client/render/grid.h"
#include "client/render/report_fields.h"

struct page {
    struct buffer text;
    int fd;
    size_t width;
    size_t limit;    /* the most rows to show */
    bool keep_names; /* --names full was asked for */
};

#define AUTO_PAGE __attribute__((cleanup(page_free)))

#define NOTHING_RECORDED "Nothing was sampled and no calls were counted."

/* For a command's table of options. page_begin reads it. */
#define LIMIT_OPTION                                                                               \
    {                                                                                              \
        "limit", 0, "N", "show N rows; 0 is all, as is the default in a pipe"                      \
    }

/* `screenful` is the limit on a terminal, unless --limit was given. */
bool page_begin(struct page *page, const struct invocation *invocation, int fd, size_t screenful,
                struct error *error);
bool page_print(const struct page *page, struct error *error);
void page_free(struct page *page);

/* Asks for an answer, and prints it as JSON or through `lay_out`. */
bool page_show_answer(const struct invocation *invocation, const char *name, size_t screenful,
                      void (*lay_out)(struct page *page, const json_t *answer),
                      struct error *error);

/* A wrapped paragraph, whose arguments may be untrusted. `label` hangs to the left of it. */
void page_say(struct page *page, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* What an answer_summary says: the run, its totals, the window and the losses. */
void page_add_summary(struct page *page, const json_t *summary);
void page_add_total(struct page *page, const char *label, const json_t *summary);
void page_add_losses(struct page *page, const char *label, const json_t *summary);

/* The grid, how many `things` the limit left out of it, and a word on shortened names. */
void page_add_grid(struct page *page, struct grid *grid, size_t left_out, const char *things);
void page_add_notes(struct page *page, const json_t *answer);

/* "2026-03-01 14:05:00 to 14:05:30 (30s)", in the local zone. */
void add_window(struct buffer *out, const json_t *summary);

/* Cells that reports share. Calls are "8+72" with recursion, and empty when unknown. */
void grid_add_seconds(struct grid *grid, double seconds);
void grid_add_amount(struct grid *grid, const struct unit *unit, double amount);
void grid_add_percent(struct grid *grid, double part, double whole);
void grid_add_calls(struct grid *grid, const json_t *row);

#endif
