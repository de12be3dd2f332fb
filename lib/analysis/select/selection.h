/* The part of a profile that a request asks about. Targets and windows are the daemon's. */
#ifndef LIB_ANALYSIS_SELECT_SELECTION_H
#define LIB_ANALYSIS_SELECT_SELECTION_H

#include <jansson.h>

#include "lib/base/error.h"
#include "lib/profile/profile.h"

enum { SELECTION_MAX_TEXTS = 64 };

struct selection_texts {
    const char *items[SELECTION_MAX_TEXTS];
    size_t count;
};

#define NOTHING_TIMED_NOTE                                                                         \
    "No call was timed. Choose functions with `gprofctl time on --functions GLOB`, or start with " \
    "`gprofctl run --time GLOB`."

/* Which timed calls a sample must have been taken in. Each is 0 or NULL if it was not given. */
struct selection_calls {
    int64_t slower_than_ns;
    int64_t faster_than_ns;
    const char *inside; /* a glob for the timed function */
};

/* A zeroed one selects all CPU time. It owns nothing: its texts belong to the request. */
struct selection {
    enum metric_id metric;
    const char *thread;  /* an id, a name or a glob; NULL for all */
    const char *process; /* a glob for titles; NULL for all, like the next */
    const char *state;
    bool hides_idle;
    struct selection_texts labels; /* KEY=VALUE: every key must match, by any of its values */
    struct selection_texts focus;  /* globs: a stack must pass through one */
    struct selection_texts ignore;
    struct selection_calls calls;
    bool show_inlined;
    bool short_names;
    unsigned detail; /* the enum symbolize_detail that "inline" and "detail" call for */
};

static inline bool selection_is_by_calls(const struct selection *selection)
{
    const struct selection_calls *calls = &selection->calls;
    return calls->slower_than_ns || calls->faster_than_ns || calls->inside;
}

/* The keys of a request that make up a selection, ended by NULL. */
extern const char *const selection_keys[];

/* Reads those, and "detail". */
bool selection_from_json(struct selection *selection, const json_t *request, struct error *error);

/* Narrows a symbolized profile in place, keeping every metric. Counts that cannot be attributed to
 * the selection become unknown. Notes say so, and say when something matches nothing. An empty
 * selection costs nothing. Function ids change with short_names, and thread ids with any filter. */
bool selection_apply(const struct selection *selection, struct profile *profile,
                     struct error *error);

#endif
