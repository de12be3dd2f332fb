/* top on a terminal. */
#ifndef CLIENT_COMMANDS_TOP_SCREEN_H
#define CLIENT_COMMANDS_TOP_SCREEN_H

#include "client/commands/top/view.h"
#include "client/options/command.h"

struct top_pace {
    int64_t interval_ns;
    long long frames; /* how many answers to show, counting the view's first; 0 for no end */
};

/* Takes over the terminal. False, with nothing changed, if there is none that curses can drive. */
bool screen_open(void);

/* Refreshes the view until the user quits, and gives the terminal back. After a signal to end, it
 * then dies of that signal. */
bool screen_run(const struct invocation *invocation, struct view *view, struct top_pace pace,
                struct error *error);

#endif
