/* Looks for a thread at a safe point, and has it start the agent. */
#ifndef CLIENT_ATTACH_ATTACH_PROCESS_H
#define CLIENT_ATTACH_ATTACH_PROCESS_H

#include "client/attach/load.h"

/* Returns once the process is recording. Gives up if there is no safe moment within that time. */
bool attach_process(struct target *target, const struct start_settings *settings,
                    int64_t timeout_ns, struct error *error);

#endif
