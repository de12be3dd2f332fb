/* What history is made of. The loop, parcels and the store all hold these same rows.
 * Times are since the epoch. Whoever holds a row says who owns what it points to. */
#ifndef DAEMON_STORE_ROWS_H
#define DAEMON_STORE_ROWS_H

#include <sys/types.h>

#include "daemon/store/run_settings.h"
#include "lib/base/clock.h"
#include "lib/profile/profile.h"

struct bytes {
    const char *data;
    size_t size;
};

struct random_id {
    uint8_t bytes[WIRE_ID_SIZE];
};

struct run_row {
    int64_t id;
    struct random_id token;
    uid_t owner;
    const char *name;
    struct bytes labels; /* keys and values in turn, each ending with a NUL */
    bool joined;         /* by an agent */
    int64_t started_ns;
    int64_t seen_ns; /* its last sign of life, and so its end if it is not live */
    int64_t reset_ns;
    int64_t lost_ns; /* some of its history before this went with a store; or 0 */
    uint64_t cpu_ns;
    struct run_setting settings[SETTING_LIMIT];
};

struct stream_row {
    int64_t id;
    int64_t run;
    struct random_id wire_id;
    uint32_t pid;
    const char *executable;
    bool first;    /* the run began with this process */
    bool ended;    /* as far as we know */
    bool finished; /* it said so itself */
    int64_t seen_ns;
    uint64_t cpu_ns;
    uint64_t batch;      /* the last one applied */
    uint32_t generation; /* of the last setting that it took */
};

struct thread_row {
    int64_t id;
    int64_t run;
    int64_t stream;
    uint32_t wire_id;
    uint32_t pid; /* 0 for a sum of short-lived processes */
    uint32_t tid; /* 0 for any sum */
    char name[WIRE_THREAD_NAME_SIZE + 1];
    const char *executable;
    int64_t started_ns;
    int64_t ended_ns;  /* or FOREVER */
    const char *title; /* its process's, when the row was last written; or "" */
};

struct chunk_row {
    int64_t run;
    int64_t catalog;
    struct bytes data;
    size_t threads_size; /* of the thread rows that it names, which count as the catalog's */
};

struct module_row {
    int64_t catalog;
    struct module_key key;
};

/* A slice belongs to the window that holds its end, so windows that abut share none. */
struct slice_row {
    int64_t run;
    int64_t catalog;
    int64_t from_ns;
    int64_t to_ns;
    uint64_t cpu_ns;
    struct bytes data;
};

/* The `to_ns` of the slice that keeps the levels of a catalog's deleted ones. */
#define REMAINDER_END_NS 0

/* Twice as far back as a process's latest statement of its heap can be. */
#define STATEMENT_REACH_NS (2 * SECOND * WIRE_HEAP_STATEMENT_SECONDS)

/* Holds the times after `from_ns`, up to and including `to_ns`. */
struct window {
    int64_t from_ns;
    int64_t to_ns;
};

static inline bool window_holds(struct window window, int64_t ns)
{
    return ns > window.from_ns && ns <= window.to_ns;
}

/* Spanning it with another gives that other. */
#define NO_WINDOW ((struct window){FOREVER, INT64_MIN})

static inline struct window window_spanning(struct window a, struct window b)
{
    return (struct window){earlier(a.from_ns, b.from_ns), later(a.to_ns, b.to_ns)};
}

/* It ends before it begins if they are apart. */
static inline struct window window_overlap(struct window a, struct window b)
{
    return (struct window){later(a.from_ns, b.from_ns), earlier(a.to_ns, b.to_ns)};
}

/* The step of this width that holds a time. */
static inline struct window step_around(int64_t ns, int64_t width_ns)
{
    int64_t from = (ns - 1) / width_ns * width_ns;
    return (struct window){from, from + width_ns};
}

/* The part of a step that is on the same side of a cut as `ns`. */
static inline struct window step_beside(struct window step, int64_t ns, int64_t cut_ns)
{
    if (ns > cut_ns)
        return (struct window){later(step.from_ns, cut_ns), step.to_ns};
    return (struct window){step.from_ns, earlier(step.to_ns, cut_ns)};
}

#endif
