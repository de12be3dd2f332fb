/* Requests from host threads to the sender. Lock-free, since a host may exit or exec from a signal
 * handler. */
#ifndef AGENT_LOOP_MAILBOX_H
#define AGENT_LOOP_MAILBOX_H

#include "agent/base/sys.h"

enum request_kind {
    REQUEST_FLUSH,    /* done once the daemon says that it has everything */
    REQUEST_HANDOVER, /* done once everything is written; value: a wire_batch_flag, or 0 */
    REQUEST_STOP,     /* a handover, after which the sender ends until it is started again */
    REQUEST_DETACH,   /* value: a note that says why */
    REQUEST_NOTE,     /* value: a note */
    REQUEST_PAUSE,    /* value: 1 pauses, 0 resumes */
    REQUEST_START,    /* done once a new program has its run's settings */
    REQUEST_LOADED,   /* done once a library that is about to start is patched as it should be */
    REQUEST_UNLOAD_BEGIN, /* value: an address in the library */
    REQUEST_UNLOAD_END,
    REQUEST_CREDENTIALS, /* value: a struct credentials */
    REQUEST_GMON,        /* value: a path */
};

/* What `value` points to must outlive the request, and so is leaked if the wait times out. */
struct request {
    _Atomic uint32_t state;
    enum request_kind kind;
    uintptr_t value;
    int result;

    /* The sender's. */
    bool begun;
    int64_t begun_ns;
    uint64_t batch;
};

/* Host thread. NULL if every slot stays taken until the deadline. */
struct request *mailbox_post(enum request_kind kind, uintptr_t value, int64_t deadline);

/* Host thread. True once it is answered. */
bool mailbox_wait(struct request *request, int64_t deadline);

/* Host thread. The answer, or -ETIMEDOUT; the sender then still acts on the request. */
int mailbox_collect(struct request *request);

/* Sender. The next unanswered request after this one, or with NULL the first. */
struct request *mailbox_next(struct request *request);
void mailbox_answer(struct request *request, int result);

/* In a forked child. */
void mailbox_forget(void);

#endif
