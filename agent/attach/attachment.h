/* What a stream that `gprofctl attach` began has beyond any other. A forked child inherits it. */
#ifndef AGENT_ATTACH_ATTACHMENT_H
#define AGENT_ATTACH_ATTACHMENT_H

#include "agent/base/vector.h"
#include "common/attach_point.h"

/* Its state is kept up however the agent was started, so that gprofctl can tell. */
extern struct attach_point attach_point;

/* All zero in any other stream. */
struct attachment {
    int64_t deadline; /* by sys_now, or 0 */
    bool has_lent_socket;
    bool lacks_wrappers;

    /* Until the sender has caught up with the process. Recording is paused meanwhile. */
    bool is_behind;
    struct vector threads;
    struct vector files;
};

extern struct attachment attachment;

/* Borrowed thread. Keeps what the sender will need of a request. False when out of memory. */
bool attachment_begin(const struct attach_request *request);

/* Sender, before any other work, which would take the CPU from that thread. */
void attachment_wait_for_borrowed_thread(void);

void attachment_forget_request(void);

/* When to detach, by sys_now. */
static inline int64_t attachment_deadline(void)
{
    return attachment.deadline ? attachment.deadline : INT64_MAX;
}

/* Whoever ends a stream for good, last of all. Another attach may follow at once. */
void attachment_end(void);

void attachment_after_fork(void);

#endif
