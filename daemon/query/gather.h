/* Sums what some runs did in a window into a profile of addresses. */
#ifndef DAEMON_QUERY_GATHER_H
#define DAEMON_QUERY_GATHER_H

#include "daemon/query/moments.h"
#include "lib/base/buffer.h"

/* Takes the tick and the rate. */
#define TICK_NOTE                                                                                  \
    "The kernel's tick allows %u samples a second, not the %u asked for. Each stands for more "    \
    "time, so seconds are still right."

struct scope_run {
    int64_t id;
    struct window life;
    struct window window; /* what is asked of it */
    struct buffer labels;
    ARRAY(int64_t) live_streams; /* given `wants_heap` */
};

/* What to gather, copied from the loop's runs so that a worker can have it. */
struct scope {
    ARRAY(struct scope_run) runs;
    uint32_t pid; /* the only process wanted, or 0 */
    struct buffer name;
    int64_t now_ns;
    uint32_t last_flags;       /* of all its processes' latest batches */
    bool leaves_out_processes; /* by a pid or a selection */
    bool is_paused;            /* now, and the window reaches to now */
    bool wants_heap;           /* what was held, which needs history from before the window */
    bool has_window;           /* the caller gave times, and is owed a word if they hold nothing */
};

/* Blocks. A failure to read the store shows when the view is closed. `origins` may be NULL. */
struct profile *gather_profile(struct view *view, const struct scope *scope,
                               struct sample_origins *origins, struct error *error);

/* Gives a profile that has its points the resident memory at each. */
bool gather_resident(struct profile *profile, struct view *view, const struct scope *scope,
                     struct error *error);

void scope_free(struct scope *scope);

#endif
