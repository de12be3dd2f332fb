/* What top shows: an answer of the daemon's, as rows that are filtered, sorted and laid out. */
#ifndef CLIENT_COMMANDS_TOP_VIEW_H
#define CLIENT_COMMANDS_TOP_VIEW_H

#include <jansson.h>

#include "common/metrics.h"
#include "lib/base/array.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"

enum view_page { PAGE_FUNCTIONS, PAGE_THREADS, PAGE_RELATIVES, PAGE_SOURCE };

/* Every page has three columns of figures, then a name. */
enum { VIEW_FIGURES = 3, SORT_BY_NAME = VIEW_FIGURES, VIEW_HEADING_LINES = 3 };

/* Its texts belong to the view. On PAGE_SOURCE it has only a name, which is a whole line. */
struct view_row {
    enum row_role { ROLE_CALLER, ROLE_SUBJECT, ROLE_CALLEE } role;
    const char *name;
    const char *module;
    json_int_t tid;
    double figures[VIEW_FIGURES]; /* negative when unknown */
};

/* Tells a row from the others, and outlives the answer. */
struct row_identity {
    enum row_role role;
    struct buffer name;
    struct buffer module;
    json_int_t tid;
};

/* A zeroed one shows functions by self time. Call view_update after changing a setting. */
struct view {
    enum view_page page;
    unsigned sort;
    size_t width; /* that source is fitted to, or 0 */
    struct buffer filter;
    struct row_identity subject; /* of PAGE_RELATIVES and PAGE_SOURCE */
    struct row_identity thread;  /* the only one shown, unless its tid is 0 */
    const struct metric *metric; /* NULL for the one that the command line chose */

    json_t *answer;       /* the latest to view_question, or NULL */
    struct error problem; /* why the latest question had no answer; the code is "" if it had */
    ARRAY(struct view_row) rows;
    struct buffer source; /* the lines of PAGE_SOURCE, each ended by a NUL */
};

#define AUTO_VIEW __attribute__((cleanup(view_free)))

/* The command whose answer the page needs. */
const char *view_question(const struct view *view);

/* Puts what the view has chosen into a request. False when out of memory. */
bool view_narrow(const struct view *view, json_t *request);

/* Takes the reference to `answer`. NULL means that the question failed with `problem`. */
void view_set_answer(struct view *view, json_t *answer, const struct error *problem);

/* Makes the rows anew. False when out of memory. */
bool view_update(struct view *view);

/* These append whole lines of at most `width` columns, which are safe for a terminal. */
void view_print_heading(const struct view *view, size_t width, struct buffer *out);
void view_print_row(const struct view *view, const struct view_row *row, size_t width,
                    struct buffer *out);

/* How long a stretch the answer covers. */
double view_seconds(const struct view *view);

void row_identity_set(struct row_identity *identity, const struct view_row *row);
bool row_identity_matches(const struct row_identity *identity, const struct view_row *row);
void row_identity_free(struct row_identity *identity);
void view_free(struct view *view);

#endif
