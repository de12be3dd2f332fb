/* Runs: each is one started program with all its descendants. Every run that history holds is here
 * too, live or not. Loop only. */
#ifndef DAEMON_RUNS_RUN_H
#define DAEMON_RUNS_RUN_H

#include <sys/queue.h>

#include "daemon/base/limits.h"
#include "daemon/base/loop.h"
#include "daemon/base/settings.h"
#include "daemon/base/timer.h"
#include "daemon/runs/absences.h"
#include "daemon/runs/user.h"
#include "daemon/store/outbox.h"
#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct stream;

TAILQ_HEAD(stream_list, stream);

/* A request that has calls counted or timed for its own stretch of time. */
struct run_lease {
    const void *holder;
    enum wire_operation code; /* WIRE_OP_COUNT or WIRE_OP_TIME */
    uint32_t pid;             /* the only process meant, or 0 */
    const char *functions;    /* the holder's choice or rules */
};

/* Good until the loop's next turn: whoever waits keeps its id instead. */
struct run {
    struct run_row row; /* owns what it points to */
    struct runs *runs;
    struct user *owner;
    size_t charged_size;   /* in the owner's runs_size, apart from its streams */
    uint32_t name_counter; /* NO_ID until run_name_counter finds it */

    struct stream_list streams;
    size_t live_streams;
    uint64_t resident_bytes;             /* the sum of theirs */
    bool was_live;                       /* when the last daemon stored it */
    ARRAY(struct stream *) listed_ended; /* the ended ones that stay for `list` */
    struct recording *recording;         /* or NULL */

    ARRAY(struct run_lease) leases;
    bool counts_from_launch; /* a process was seen to count; used until `count` is first given */
    bool has_had_patchable;

    char *timing_problem; /* with the functions that it began with; or NULL */
    bool has_timed;

    /* What the next parcel must carry. */
    bool is_changed;
    struct stream_list changed_streams;

    TAILQ_ENTRY(run) link, changed_link;
};

struct run_by_id {
    int64_t key;
    struct run *run;
};

struct run_by_token {
    struct random_id key;
    struct run *run;
};

struct stream_entry {
    struct stream_key {
        int64_t run;
        struct random_id wire_id;
    } key;
    struct stream *stream;
};

TAILQ_HEAD(run_list, run);

struct runs {
    /* Set before runs_init. */
    struct loop *loop;
    const struct settings *settings;
    struct users *users;
    struct absences *absences;
    struct outbox *outbox;
    void (*abandon_orders)(struct stream *stream); /* when it ends or is freed */

    struct run_list all; /* oldest first */
    struct run_list changed;
    TABLE(struct run_by_id) by_id;
    TABLE(struct run_by_token) by_token;

    TABLE(struct stream_entry) streams;
    struct stream_list absent; /* not connected, and perhaps to return */
    size_t connected;
    struct timer review_timer;
};

void runs_init(struct runs *runs);

/* Takes up what store_load found. False when out of memory. */
bool runs_restore(struct runs *runs, const struct parcel *loaded);

void runs_free(struct runs *runs);

struct run *run_with_id(const struct runs *runs, int64_t id);
struct run *run_with_token(const struct runs *runs, const struct random_id *token);

/* The token must be new. At the owner's limits, their oldest ended runs make way. */
struct run *run_begin(struct runs *runs, uid_t owner, const struct random_id *token,
                      const char *name, struct error *error);

/* Takes the buffer's bytes. False if it has failed. */
bool run_set_labels(struct run *run, struct buffer *labels);

/* Leaves a setting for the streams that join later, and returns its generation, or 0 when out of
 * memory. A NULL `text` keeps the one that it has. */
uint32_t run_set(struct run *run, enum setting_id id, uint32_t value, const char *text);

/* The position of its name in its owner's `cpu_ns`, or NO_ID when out of memory. */
uint32_t run_name_counter(struct run *run);

/* Call after changing the row or the recording. */
void run_changed(struct run *run);

/* Puts every change into the parcel. On failure, the parcel must not be stored until a later call
 * has succeeded. */
bool runs_pack(struct runs *runs, struct parcel *parcel);

/* Whether the store lacks some of it. */
bool run_is_unstored(const struct run *run);

/* Frees a run that is not live, and has the store delete it. False when out of memory. */
bool run_forget(struct run *run);

/* Whether it is live, and nothing in it records; or with a pid, that process. */
bool run_is_paused(const struct run *run, uint32_t pid);

static inline bool run_has_lease(const struct run *run, enum wire_operation code)
{
    ARRAY_EACH (lease, &run->leases)
        if (lease->code == code)
            return true;
    return false;
}

static inline bool run_lease_applies(const struct run_lease *lease, enum wire_operation code,
                                     uint32_t pid)
{
    return lease->code == code && (!lease->pid || lease->pid == pid);
}

static inline bool run_is_live(const struct run *run)
{
    return run->live_streams > 0;
}

static inline int64_t run_end_ns(const struct run *run)
{
    return run_is_live(run) ? FOREVER : run->row.seen_ns;
}

#endif
