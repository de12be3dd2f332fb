/* Gets what an invocation asks about its target, from the daemon or from a saved file.
 * Each call makes a connection of its own, starting a daemon if need be, so it may be repeated with
 * another request. JSON is a new reference (json_auto_t releases it), or NULL and an error. */
#ifndef CLIENT_CONNECTION_QUERY_H
#define CLIENT_CONNECTION_QUERY_H

#include "client/options/command.h"
#include "lib/profile/profile.h"

/* Whether a TARGET, which may be NULL, names a saved file. */
bool target_is_file(const char *target);

enum { MAX_NAME_SIZE = 255 };

/* Whether a TARGET with this text means the runs of that name, and not a pid, an id or a file. */
bool target_is_name(const char *text);

/* One of lib/analysis/answers.h, by name. */
json_t *query_answer(const struct invocation *invocation, const char *name, struct error *error);

/* The whole profile, named with an enum symbolize_detail and with the selection applied. The caller
 * frees it. */
struct profile *query_profile(const struct invocation *invocation, unsigned detail,
                              struct error *error);

/* Any other request. Only the daemon can answer it, so a saved file is refused. */
json_t *query_daemon(const struct invocation *invocation, const char *name, struct error *error);

#endif
