/* Turns a request's TARGET into runs. Loop only. */
#ifndef DAEMON_CONTROL_TARGET_H
#define DAEMON_CONTROL_TARGET_H

#include "daemon/control/pending.h"

/* Runs are held by id, since any of them may be forgotten while a request waits. */
struct target {
    ARRAY(int64_t) runs; /* newest first, and at least one */
    uint32_t pid;        /* the only process meant, or 0 */
};

/* Reads "target" and "literal" from `message`. A name means all its runs when `every_run`. Runs
 * that the caller may not read do not exist. */
bool target_find(struct target *target, const struct request *request, const json_t *message,
                 bool every_run, struct error *error);

bool target_check_changeable(const struct target *target, const struct request *request,
                             struct error *error);

/* `purpose` ends the sentence "... has ended, so there is nothing to". */
bool target_check_live(const struct target *target, const struct runs *runs, const char *purpose,
                       struct error *error);

static inline bool target_includes(const struct target *target, const struct stream *stream)
{
    return !stream->row.ended && (!target->pid || stream->row.pid == target->pid);
}

/* Adds one run's live processes, or the one meant, to an order. False when out of memory. */
bool target_order_run(const struct target *target, struct run *run, struct order *order,
                      struct operation operation, uint32_t generation);

/* Adds them all to the request's order, to send what they have. */
bool target_flush(const struct target *target, struct request *request, struct error *error);

void target_free(struct target *target);

#endif
