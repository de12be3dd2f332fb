/* A host thread's privileges, as its status file in /proc gives them. Only the sender uses this. */
#ifndef AGENT_PRIVILEGES_THREAD_STATUS_H
#define AGENT_PRIVILEGES_THREAD_STATUS_H

#include "agent/privileges/credentials.h"

struct thread_status {
    const struct credentials *credentials; /* good until the next reading */
    uint64_t bounding_set;
    uint64_t ambient_set;
    bool no_new_privs;
    uint64_t seccomp; /* grows with the first filter, and since Linux 5.9 with each */
};

/* Returns 0, -ESRCH if the thread has ended, or another -errno. */
int thread_status_read(int fd, struct thread_status *status);

/* Host thread, at the start of a stream. */
void thread_status_forget(void);

void thread_status_free(void);

#endif
