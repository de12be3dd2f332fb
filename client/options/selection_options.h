/* The options of a SELECTION, and how options become the keys of a request. */
#ifndef CLIENT_OPTIONS_SELECTION_OPTIONS_H
#define CLIENT_OPTIONS_SELECTION_OPTIONS_H

#include <stdint.h>

#include "client/options/command.h"

extern const struct command_option selection_options[];

/* Checks those that were given, and puts them in the request. */
bool selection_options_read(struct invocation *invocation, struct error *error);

/* The first key of a request that chooses a window, or NULL. It is also the option's name. */
const char *request_window_key(const json_t *request);

/* Each sets `key` in the request if the option was given. */
bool request_text(struct invocation *invocation, const char *option, const char *key,
                  struct error *error);
bool request_texts(struct invocation *invocation, const char *option, const char *key,
                   struct error *error);
bool request_flag(struct invocation *invocation, const char *option, const char *key,
                  struct error *error);
bool request_duration(struct invocation *invocation, const char *option, struct error *error);

/* The same for --from and --to, or for --base-from and --base-to. Times are read in this process's
 * zone, which the daemon may not share. */
bool request_times(struct invocation *invocation, bool base, struct error *error);

/* Fails if --metric names one that is not time, which is all that `what` can hold. */
bool option_require_time(const struct invocation *invocation, const char *what,
                         struct error *error);

/* Leaves `bytes` alone unless --heap-interval was given. */
bool option_heap_interval(const struct invocation *invocation, uint64_t *bytes,
                          struct error *error);

#endif
