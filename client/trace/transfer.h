/* A blocking write that is interrupted half way returns what it has done so far, and many programs
 * take that for an error. So the thread is made to do the rest before it returns. */
#ifndef CLIENT_TRACE_TRANSFER_H
#define CLIENT_TRACE_TRANSFER_H

#include "client/trace/tracee.h"

/* Whether stopping a thread in that call could cut it short. */
bool transfer_may_be_cut(const struct system_call *call);

/* If stopping the thread did so, releases it to finish the call through the stub, and is true. */
bool transfer_finish(struct tracee *tracee, uintptr_t stub);

#endif
