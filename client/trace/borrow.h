/* Has a stopped thread make calls for us, and gives it back as it was.
 *
 * The thread follows a script: the calls, then those that undo them, then the way back. It stops at
 * a pause before it undoes anything. If we die, it just carries on. */
#ifndef CLIENT_TRACE_BORROW_H
#define CLIENT_TRACE_BORROW_H

#include "client/trace/script.h"

enum { BORROW_MOST_CALLS = 10 };

struct borrowed_call {
    uintptr_t function; /* or 0 for a system call */
    long number;        /* of that */
    uint64_t arguments[6];
    unsigned guards;  /* so many calls after it are skipped if it fails, by a result other than 0 */
    bool may_give_up; /* instead, it fails if it waits for a lock, and holds none while it does */

    bool was_made; /* and not given up */
    uint64_t result;
};

struct borrow {
    struct tracee *tracee;
    struct script script;
    struct buffer vectors;
    size_t undo_count;
    long last_result;      /* of the latest system call that we watched */
    bool pauses_by_signal; /* so that it need not be stopped at every system call */
    bool is_astray;        /* we have lost track of it, and it is left to finish by itself */

    uintptr_t stack; /* the caller sets this before calling any function that needs a real one */

    /* Optional. Sees each system call as it returns, and is true if it has changed the result. */
    bool (*after_system_call)(void *context, struct system_call *call);
    void *context;

    int64_t lock_wait_ns; /* before a call gives up */
};

/* Blocks the thread's signals. False if the thread cannot be borrowed at this moment. Either way,
 * end with borrow_end. */
bool borrow_begin(struct borrow *borrow, struct tracee *tracee, const struct process_thread *thread,
                  uintptr_t stub);

/* Makes the calls in order, and fills in their results. False if the thread is astray. */
bool borrow_call(struct borrow *borrow, struct borrowed_call *calls, size_t count);

/* Leaves a call for the end, before those that were left earlier. Returns a number for cancelling.
 */
size_t borrow_defer(struct borrow *borrow, struct borrowed_call call);
void borrow_cancel(struct borrow *borrow, size_t deferred);

/* Leaves one call for the very end, which is made only if the thread has to return by itself. */
void borrow_defer_if_alone(struct borrow *borrow, struct borrowed_call call);

/* Makes the deferred calls, restores the thread and releases it. */
void borrow_end(struct borrow *borrow);

#endif
