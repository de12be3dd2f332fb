/* Has a thread that is stopped at a safe point load the agent and start it. */
#ifndef CLIENT_ATTACH_LOAD_H
#define CLIENT_ATTACH_LOAD_H

#include "client/attach/route.h"
#include "client/trace/tracee.h"

/* What the agent is to be started with. */
struct start_settings {
    const struct agent_file *agent;
    struct buffer variables; /* NAME=VALUE, each ended by a NUL */
    int64_t duration_ns;     /* or 0 */
    struct route route;
};

/* What lasts from one try to the next. */
struct loading {
    struct target *target;
    const struct start_settings *settings;
    bool needs_copy; /* the process cannot load the installed file */
    bool may_copy;   /* its limit on the size of files would not kill it for that */
    bool has_own_malloc;
    int64_t lock_wait_ns; /* for each of libc's locks */
    int64_t work_ns;      /* after which a thread is given no further part to do */
    const char *obstacle; /* after LOAD_LATER: where the thread was */
};

enum load_result {
    LOAD_DONE,
    LOAD_PARTLY, /* the thread has been kept long enough, and the rest is for another time */
    LOAD_LATER,
    LOAD_FAILED,
};

/* Releases the thread, and sets the target's `point`. Only LOAD_FAILED sets the error. */
enum load_result load_agent(struct loading *loading, struct tracee *tracee,
                            const struct process_thread *thread, struct error *error);

#endif
