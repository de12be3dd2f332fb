/* Asks one question on a thread of its own, so that a slow or stopped daemon never holds up the
 * keyboard. All of these are for the main thread. */
#ifndef CLIENT_COMMANDS_TOP_FETCH_H
#define CLIENT_COMMANDS_TOP_FETCH_H

#include "client/commands/top/view.h"
#include "client/options/command.h"

struct fetch;

/* Copies what it needs of the invocation and the view. */
struct fetch *fetch_start(const struct invocation *invocation, const struct view *view,
                          struct error *error);

/* Becomes readable when the answer is there. */
int fetch_descriptor(const struct fetch *fetch);

/* Waits for the answer, which is a new reference, or NULL and an error. Frees the fetch. */
json_t *fetch_finish(struct fetch *fetch, struct error *error);

/* Does not wait: the thread frees the fetch when it is done. NULL is ignored. */
void fetch_abandon(struct fetch *fetch);

#endif
