/* Streams: each is one process, from its fork or exec to its exit or next exec. Loop only.
 *
 * A stream outlives its connections. Without one it is "away", and still live, until its process is
 * seen to have gone or a while has passed. It is remembered for as long as it could send a batch
 * again, and after that only if it is worth listing. */
#ifndef DAEMON_RUNS_STREAM_H
#define DAEMON_RUNS_STREAM_H

#include "common/own_labels.h"
#include "daemon/runs/run.h"

/* Less CPU time than this is not worth a line in `list`. */
#define MEASURABLE_NS (10 * MILLISECOND)

struct live_thread {
    uint32_t key; /* its id on the wire */
    struct thread_row row;
    bool is_summed;  /* `row` is shared with others like it */
    int64_t catalog; /* the one that the next is good for */
    uint32_t in_catalog;
};

struct stream {
    struct stream_row row; /* owns the executable */
    struct run *run;
    size_t charged_size; /* in the owner's runs_size */
    struct agent *agent; /* NULL unless it is connected */
    uint64_t stored_batch;
    uint32_t last_flags; /* of its latest batch */
    uint32_t tick_hz;
    uint64_t resident_bytes; /* the latest that it gave; 0 once it has ended */
    bool is_paused;
    char title[TITLE_SIZE];     /* its last, or "" */
    struct wire_heap kept_heap; /* its last, unless a later one was dropped; or zeros */
    bool sends_unknown_frames;  /* or kinds of module, which each later batch then notes */

    /* What `count` chose for this process alone, and what it was last told. Each is NULL for off.
     */
    bool has_own_choice;
    char *own_choice;
    char *choice;
    bool choice_matches_nothing;
    size_t matched_modules; /* how many it had defined by then */

    char *own_timing; /* what `time` chose for this process alone, or NULL */
    bool is_timing;
    size_t timed_modules; /* how many it had when its functions were looked up */

    bool is_held;             /* it awaits a WIRE_OP_HOLD of 0 */
    uint64_t modules_request; /* unless 0, the answer to this will follow its last module */

    TABLE(struct live_thread) threads;
    size_t held_size;
    TAILQ_HEAD(, ticket) tickets;

    bool is_changed;
    bool is_absent;
    bool is_gone;            /* it did not finish, and its process has been seen not to exist */
    int64_t absent_since_ns; /* monotonic */
    TAILQ_ENTRY(stream) link, changed_link, absent_link;
};

struct stream *stream_find(const struct runs *runs, int64_t run, const struct random_id *wire_id);

/* Finds or adds the stream that a HELLO names, and makes it live. */
struct stream *stream_connect(struct run *run, const struct wire_hello *hello, uint32_t pid,
                              const char *executable, struct error *error);

void stream_disconnect(struct stream *stream);

void stream_set_resident(struct stream *stream, uint64_t bytes);

/* Call after changing the row. */
void stream_changed(struct stream *stream);

/* Ends the streams that are away and will not come back, and forgets those whose time has come.
 * Takes the runs. */
void streams_review(void *context);

/* Whether `a` has the better claim to be listed after it has ended. */
bool stream_is_listed_before(const struct stream *a, const struct stream *b);

bool streams_restore(struct runs *runs, const struct parcel *loaded);
void stream_free(struct stream *stream);

#endif
