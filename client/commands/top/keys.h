/* What each key does to top's view. */
#ifndef CLIENT_COMMANDS_TOP_KEYS_H
#define CLIENT_COMMANDS_TOP_KEYS_H

#include "client/commands/top/view.h"

/* A view, and where the user is in it. */
struct browser {
    struct view *view;
    size_t cursor; /* a position in the rows, like the next */
    size_t first_visible;
    size_t visible;
    struct row_identity followed; /* the cursor stays on it as rows move, once it has a name */
    bool typing;                  /* keys go to the filter */
    bool frozen;
    bool stale; /* the page needs another answer; the caller clears this */
    bool done;
};

/* `key` is from curses' getch. Update the view afterwards, then settle the cursor. */
void browser_press(struct browser *browser, int key);

/* Puts the cursor back on its row after the rows were made anew, and scrolls to it. */
void browser_settle(struct browser *browser);

/* The keys that apply now, or the filter being typed. */
void browser_print_help(const struct browser *browser, struct buffer *out);

#endif
