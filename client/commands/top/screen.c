/* Draws top with curses, and waits for keys, answers and the next refresh. */
#include "client/commands/top/screen.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "client/commands/top/fetch.h"
#include "client/commands/top/keys.h"
#include "lib/base/cleanup.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"

enum { ESCAPE_DELAY_MS = 50, LONGEST_WAIT_MS = 500, OVERDUE_MS = 5000 };

static SCREEN *terminal;
static volatile sig_atomic_t fatal_signal;

struct session {
    const struct invocation *invocation;
    struct browser browser;
    struct top_pace pace;
    struct fetch *fetch; /* or NULL */
    int64_t asked_ms;
};

static void note_signal(int number)
{
    fatal_signal = number;
}

static void handle_fatal_signals(void (*handler)(int))
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < LENGTH_OF(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = handler}, NULL);
}

bool screen_open(void)
{
    const char *type = getenv("TERM");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) || !type || !strcmp(type, "dumb"))
        return false;
    (void)setlocale(LC_CTYPE, "");
    /* An exported $COLUMNS would otherwise pin the size. */
    use_env(false);
    use_tioctl(true);
    handle_fatal_signals(note_signal);
    terminal = newterm(NULL, stdout, stdin);
    if (!terminal) {
        handle_fatal_signals(SIG_DFL);
        return false;
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    return true;
}

static void screen_close(void)
{
    endwin();
    delscreen(terminal);
    handle_fatal_signals(SIG_DFL);
    if (fatal_signal)
        (void)raise(fatal_signal);
}

static int64_t now_ms(void)
{
    return monotonic_ns() / MILLISECOND;
}

static void draw_line(int y, const char *text, attr_t style)
{
    mvaddstr(y, 0, text);
    mvchgat(y, 0, -1, style, 0, NULL);
}

static void draw_footer(const struct session *session)
{
    AUTO_BUFFER struct buffer text = {0}, fitted = {0};
    if (session->fetch && now_ms() - session->asked_ms > OVERDUE_MS && !session->browser.typing)
        buffer_add(&text, "Waiting for gprofd to answer.  q quit");
    else
        browser_print_help(&session->browser, &text);
    text_add_elided(&fitted, buffer_text(&text), (size_t)COLS);
    draw_line(LINES - 1, buffer_text(&fitted), A_BOLD);
}

/* With use_env off, curses notices a resize but keeps its old size. */
static void follow_terminal_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && is_term_resized(size.ws_row, size.ws_col)) {
        resizeterm(size.ws_row, size.ws_col);
        clearok(curscr, true);
    }
}

static void draw(struct session *session)
{
    follow_terminal_size();
    struct browser *browser = &session->browser;
    struct view *view = browser->view;
    view->width = (size_t)COLS;
    browser->visible = LINES > VIEW_HEADING_LINES + 1 ? (size_t)LINES - VIEW_HEADING_LINES - 1 : 0;
    browser_settle(browser);

    AUTO_BUFFER struct buffer text = {0};
    view_print_heading(view, (size_t)COLS, &text);
    for (size_t i = 0; i < browser->visible && browser->first_visible + i < view->rows.count; i++)
        view_print_row(view, &view->rows.items[browser->first_visible + i], (size_t)COLS, &text);

    static const attr_t heading_styles[VIEW_HEADING_LINES] = {A_BOLD, A_NORMAL, A_UNDERLINE};
    size_t cursor_y = VIEW_HEADING_LINES + browser->cursor - browser->first_visible;
    char *rest = text.data;
    erase();
    for (size_t y = 0; rest && *rest && y < (size_t)LINES; y++) {
        attr_t row_style = y == cursor_y ? A_REVERSE : A_NORMAL;
        draw_line((int)y, strsep(&rest, "\n"),
                  y < VIEW_HEADING_LINES ? heading_styles[y] : row_style);
    }
    if (LINES > VIEW_HEADING_LINES)
        draw_footer(session);
    refresh();
}

static int64_t due_ms(const struct session *session)
{
    return session->asked_ms + session->pace.interval_ns / MILLISECOND;
}

static bool ask_if_due(struct session *session, struct error *error)
{
    struct browser *browser = &session->browser;
    if (browser->stale)
        fetch_abandon(TAKE(session->fetch));
    else if (session->fetch || browser->frozen || now_ms() < due_ms(session))
        return true;
    else if (session->pace.frames && !--session->pace.frames)
        browser->done = true;
    if (browser->done)
        return true;
    browser->stale = false;
    session->asked_ms = now_ms();
    session->fetch = fetch_start(session->invocation, browser->view, error);
    return session->fetch;
}

static bool take_answer(struct session *session)
{
    struct view *view = session->browser.view;
    struct error problem;
    json_t *answer = fetch_finish(TAKE(session->fetch), &problem);
    if (session->browser.frozen && view->answer) {
        json_decref(answer);
        return true;
    }
    view_set_answer(view, answer, &problem);
    return view_update(view);
}

static bool take_keys(struct browser *browser)
{
    for (int key; !browser->done && (key = getch()) != ERR;) {
        browser_press(browser, key);
        if (!view_update(browser->view))
            return false;
        browser_settle(browser);
    }
    return true;
}

/* A signal that comes just before the poll is seen when that times out. */
static bool wait_and_react(struct session *session)
{
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0},
                               {session->fetch ? fetch_descriptor(session->fetch) : -1, POLLIN, 0}};
    int64_t wait_ms = due_ms(session) - now_ms();
    if (session->fetch || session->browser.frozen || wait_ms > LONGEST_WAIT_MS)
        wait_ms = LONGEST_WAIT_MS;
    poll(watched, LENGTH_OF(watched), wait_ms > 0 ? (int)wait_ms : 0);
    session->browser.done |= watched[0].revents & (POLLHUP | POLLERR | POLLNVAL) || fatal_signal;
    return (!watched[1].revents || take_answer(session)) && take_keys(&session->browser);
}

bool screen_run(const struct invocation *invocation, struct view *view, struct top_pace pace,
                struct error *error)
{
    struct session session = {invocation, {.view = view}, pace, NULL, now_ms()};
    bool working = true;
    while (working && !session.browser.done) {
        draw(&session);
        working =
            (wait_and_react(&session) || error_no_memory(error)) && ask_if_due(&session, error);
    }
    fetch_abandon(session.fetch);
    row_identity_free(&session.browser.followed);
    screen_close();
    return working;
}
