/* Threads that do slow work for the event loop. Only the loop's thread may call. */
#ifndef DAEMON_BASE_WORKERS_H
#define DAEMON_BASE_WORKERS_H

#include <event2/event.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "lib/base/error.h"

struct workers;

/* Lives inside its owner, which keeps it until `done` is called. */
struct job {
    void (*work)(void *context); /* on a worker */
    void (*done)(void *context); /* afterwards, on the loop */
    void *context;
    uid_t user; /* a user who has fewer jobs running goes first */
    TAILQ_ENTRY(job) link;
};

struct workers *workers_start(struct event_base *base, unsigned count, struct error *error);

void workers_submit(struct workers *workers, struct job *job);

/* True if the job had not begun, and now never will. */
bool workers_withdraw(struct workers *workers, struct job *job);

/* Waits for every job, those that `done` submits included. Accepts NULL, like the next. */
void workers_finish(struct workers *workers);

/* Finishes, and frees. */
void workers_stop(struct workers *workers);

#endif
