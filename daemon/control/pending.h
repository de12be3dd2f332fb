/* A request under way, as the commands see it. Loop only, but for request_work's function.
 *
 * A command is a chain of steps. Each one fails, or replies, or names what to wait for and the step
 * to take then. */
#ifndef DAEMON_CONTROL_PENDING_H
#define DAEMON_CONTROL_PENDING_H

#include "daemon/agents/order.h"
#include "daemon/archive/archive.h"
#include "daemon/control/request.h"
#include "daemon/spool/spool.h"

typedef bool request_step(struct request *request, struct error *error);

enum command_trait { ONLY_READS = 1 << 0, ABOUT_RUNS = 1 << 1 };

struct command {
    const char *name;
    request_step *first_step;
    unsigned traits;
};

/* The requests under way, and the parts that they work on. */
struct requests {
    LIST_HEAD(, request) all;
    const struct command *(*find_command)(const char *name);
    struct agents *agents;
    struct archive *archive;
    struct spool *spool;
    struct workers *workers;
    struct workers *quick_workers; /* for what must not wait behind a large profile */
};

struct request {
    struct requests *requests;
    struct runs *runs;
    struct archive *archive;
    struct caller caller;
    json_t *message;
    int file; /* the descriptor that came with it, or -1; a command may take it */
    struct buffer body;
    struct buffer notes; /* for the answer; each ends with a NUL */

    void *state; /* the command's own */
    void (*free_state)(struct request *request);
    request_writer *writer; /* from request_start_profile, like the next */
    unsigned detail;

    bool only_reads;       /* so there is no point in finishing it for a caller who has left */
    int64_t exact_from_ns; /* history from here on must not be merged yet; or FOREVER */
    struct order order;
    bool waits_for_exit;

    /* The rest is request.c's. */
    request_done *done; /* NULL once cancelled */
    void *context;
    bool is_about_runs;
    int64_t asked_ns; /* monotonic */
    request_step *next;
    struct timer timer;
    struct archive_waiter waiter;
    struct job job;
    struct workers *workers; /* while the job is theirs */
    bool has_worked;
    struct error error;
    LIST_ENTRY(request) link;
};

/* Gives the request zeroed state, which goes with it. `free_state` releases what that holds. */
void *request_state(struct request *request, size_t size, void (*free_state)(struct request *));

/* The ways to wait. They are all true, for `return request_...`. Before a last step, the first two
 * may be used together, and the sooner counts. */
bool request_wait(struct request *request, int64_t delay_ns, request_step *next);
bool request_wait_for_store(struct request *request, bool with_upkeep, request_step *next);

/* Until the daemon has stored all that it can, and has nothing left but its clients. */
bool request_wait_for_exit(struct request *request, request_step *next);

/* Begins `request->order`, for the caller to add streams to. */
bool request_wait_for_order(struct request *request, request_step *next);

/* The last step, on a worker. It may use only the request's message, state, notes and body. */
bool request_work(struct request *request, struct workers *workers, request_step *work);

void request_note(struct request *request, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Takes the answer, which is NULL if memory ran out, and adds any notes to it. */
bool request_reply(struct request *request, json_t *answer, struct error *error);

/* Takes the requests. The earliest `exact_from_ns` of any. */
int64_t requests_exact_from_ns(void *context);

/* Answers with this error each request that has taken a step, and so may refer to runs. */
void requests_fail_begun(struct requests *requests, const struct error *error);

void requests_end_wait_for_exit(struct requests *requests);

static inline bool caller_may_read(const struct caller *caller, uid_t owner)
{
    return caller->reads_all || caller->uid == owner;
}

#endif
