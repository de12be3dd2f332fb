/* Which run a process is in. */
#ifndef CLIENT_CONNECTION_LIVE_RUNS_H
#define CLIENT_CONNECTION_LIVE_RUNS_H

#include <jansson.h>
#include <sys/types.h>

/* The answer to `list` for the live runs, or NULL. It starts no daemon. */
json_t *live_runs_ask(void);

/* The run in such a list, which may be NULL, that a process is live in; or NULL. */
const json_t *live_runs_find(const json_t *list, pid_t pid);

#endif
