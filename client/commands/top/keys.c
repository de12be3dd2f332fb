/* Moves the cursor, sorts, filters and changes pages. */
#include "client/commands/top/keys.h"

#include <curses.h>

#include "client/render/report_fields.h"

enum { ESCAPE = 27, DELETE = 127, LONGEST_FILTER = 200 };

static const struct view_row *current_row(const struct browser *browser)
{
    const struct view *view = browser->view;
    return browser->cursor < view->rows.count ? &view->rows.items[browser->cursor] : NULL;
}

static void go_to_top(struct browser *browser)
{
    browser->cursor = 0;
    row_identity_free(&browser->followed);
}

static void move_by(struct browser *browser, long rows)
{
    long last = (long)browser->view->rows.count - 1, wanted = (long)browser->cursor + rows;
    if (last < 0)
        return;
    wanted = wanted > last ? last : wanted;
    browser->cursor = wanted < 0 ? 0 : (size_t)wanted;
    if (browser->view->page != PAGE_SOURCE) /* whose lines may be alike */
        row_identity_set(&browser->followed, current_row(browser));
}

/* Keeps the answer when the new page can be made from it, so that a frozen view stays frozen. */
static void turn_to(struct browser *browser, enum view_page page, bool same_thread)
{
    struct view *view = browser->view;
    if (!same_thread || view->page != PAGE_RELATIVES || page == PAGE_THREADS ||
        page == PAGE_SOURCE) {
        view_set_answer(view, NULL, NULL);
        browser->stale = true;
    }
    if ((page == PAGE_THREADS) != (view->page == PAGE_THREADS))
        buffer_truncate(&view->filter, 0);
    view->page = page;
    go_to_top(browser);
}

static void follow_subject(struct browser *browser)
{
    const struct row_identity *subject = &browser->view->subject;
    struct view_row row = {.role = ROLE_SUBJECT,
                           .name = buffer_text(&subject->name),
                           .module = buffer_text(&subject->module)};
    row_identity_set(&browser->followed, &row);
}

static void open_row(struct browser *browser, enum view_page page)
{
    struct view *view = browser->view;
    const struct view_row *row = current_row(browser);
    if (!row || view->page == PAGE_SOURCE ||
        (view->page == PAGE_THREADS && (!row->tid || page == PAGE_SOURCE)))
        return;
    if (view->page == PAGE_THREADS) {
        row_identity_set(&view->thread, row);
        turn_to(browser, PAGE_FUNCTIONS, false);
        return;
    }
    row_identity_set(&view->subject, row);
    view->subject.role = ROLE_SUBJECT;
    turn_to(browser, page, true);
    follow_subject(browser);
}

static void switch_metric(struct browser *browser)
{
    struct view *view = browser->view;
    size_t id = metric_id_of(view->metric ? view->metric : field_metric(view->answer));
    do
        id = (id + 1) % METRIC_COUNT;
    while (!metric_makes_profile(&metrics[id]) || metric_is_variant(&metrics[id]));
    view->metric = &metrics[id];
    view_set_answer(view, NULL, NULL);
    browser->stale = true;
}

static void show_all_threads(struct browser *browser, enum view_page page)
{
    row_identity_free(&browser->view->thread);
    turn_to(browser, page, false);
}

static void go_back(struct browser *browser)
{
    struct view *view = browser->view;
    if (view->page == PAGE_RELATIVES || view->page == PAGE_SOURCE) {
        turn_to(browser, PAGE_FUNCTIONS, true);
        follow_subject(browser);
    } else if (view->filter.size) {
        buffer_truncate(&view->filter, 0);
    } else if (view->page == PAGE_THREADS || view->thread.tid) {
        show_all_threads(browser, view->thread.tid ? PAGE_THREADS : PAGE_FUNCTIONS);
    }
}

static bool is_enter(int key)
{
    return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static bool is_backspace(int key)
{
    return key == KEY_BACKSPACE || key == DELETE || key == '\b';
}

static void erase_character(struct buffer *text)
{
    size_t size = text->size;
    while (size && (text->data[--size] & 0xc0) == 0x80)
        continue;
    buffer_truncate(text, size);
}

static void type(struct browser *browser, int key)
{
    struct buffer *filter = &browser->view->filter;
    if (key == ESCAPE)
        buffer_truncate(filter, 0);
    else if (is_backspace(key))
        erase_character(filter);
    else if (key >= ' ' && key <= 0xff && filter->size < LONGEST_FILTER)
        buffer_repeat(filter, (char)key, 1);
    browser->typing = key != ESCAPE && !is_enter(key);
    go_to_top(browser);
}

static bool move_cursor(struct browser *browser, int key)
{
    if (key == KEY_UP || key == 'k')
        move_by(browser, -1);
    else if (key == KEY_DOWN || key == 'j')
        move_by(browser, 1);
    else if (key == KEY_PPAGE)
        move_by(browser, -(long)browser->visible);
    else if (key == KEY_NPAGE)
        move_by(browser, (long)browser->visible);
    else if (key == KEY_HOME || key == 'g')
        go_to_top(browser);
    else if (key == KEY_END || key == 'G')
        move_by(browser, (long)browser->view->rows.count);
    else
        return false;
    return true;
}

void browser_press(struct browser *browser, int key)
{
    struct view *view = browser->view;
    if (key == KEY_RESIZE)
        return;
    if (browser->typing) {
        type(browser, key);
    } else if (move_cursor(browser, key)) {
        return;
    } else if (is_enter(key) || key == KEY_RIGHT) {
        open_row(browser, PAGE_RELATIVES);
    } else if (key == 'a') {
        open_row(browser, PAGE_SOURCE);
    } else if (key == 'm') {
        switch_metric(browser);
    } else if (key == ESCAPE || key == KEY_LEFT || is_backspace(key)) {
        go_back(browser);
    } else if (key == 's') {
        view->sort = (view->sort + 1) % (SORT_BY_NAME + 1);
        go_to_top(browser);
    } else if (key == 't') {
        show_all_threads(browser, view->page == PAGE_THREADS ? PAGE_FUNCTIONS : PAGE_THREADS);
    } else if (key == '/') {
        if (view->page == PAGE_RELATIVES || view->page == PAGE_SOURCE)
            go_back(browser);
        browser->typing = true;
    } else if (key == ' ') {
        browser->frozen = !browser->frozen;
    } else if (key == 'q') {
        browser->done = true;
    }
}

void browser_settle(struct browser *browser)
{
    const struct view *view = browser->view;
    ARRAY_EACH (row, &view->rows)
        if (browser->followed.name.size && row_identity_matches(&browser->followed, row))
            browser->cursor = (size_t)(row - view->rows.items);
    if (browser->cursor >= view->rows.count)
        browser->cursor = view->rows.count ? view->rows.count - 1 : 0;

    size_t hidden = view->rows.count > browser->visible ? view->rows.count - browser->visible : 0;
    if (browser->first_visible > hidden)
        browser->first_visible = hidden;
    if (browser->visible && browser->cursor >= browser->first_visible + browser->visible)
        browser->first_visible = browser->cursor - browser->visible + 1;
    if (browser->first_visible > browser->cursor)
        browser->first_visible = browser->cursor;
}

void browser_print_help(const struct browser *browser, struct buffer *out)
{
    static const char *const keys[] = {
        [PAGE_FUNCTIONS] = "s sort  / find  t threads  Enter open  a source  m metric",
        [PAGE_THREADS] = "s sort  / find  t functions  Enter open  Esc back",
        [PAGE_RELATIVES] = "s sort  Enter callers  a source  m metric  Esc back",
        [PAGE_SOURCE] = "m metric  Esc back",
    };
    if (browser->typing)
        buffer_printf(out, "Filter: %s_", buffer_text(&browser->view->filter));
    else
        buffer_printf(out, "q quit  %s  Space %s", keys[browser->view->page],
                      browser->frozen ? "RESUME" : "freeze");
}
