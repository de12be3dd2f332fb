/* Runs a control request for a caller, whether it came over control.sock or HTTP.
 * Only the event loop's thread may call. docs/protocol.md lists the requests. */
#ifndef DAEMON_CONTROL_REQUEST_H
#define DAEMON_CONTROL_REQUEST_H

#include <jansson.h>
#include <sys/types.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/profile/profile.h"

struct request;
struct requests;

struct caller {
    uid_t uid;
    bool reads_all;   /* may read every user's runs */
    bool changes_all; /* may also pause, reset and forget them */
};

/* Called once, on the loop, and never before the call that started the request has returned. The
 * request is gone afterwards. On failure `error` is set and `body` is empty; otherwise `error` is
 * NULL. The callee may take the body's bytes by leaving it zeroed. */
typedef void request_done(void *context, const struct error *error, struct buffer *body);

/* The body is the answer: one JSON object, with no newline. Keeps its own reference to `message`,
 * which must not change afterwards. NULL when out of memory. */
struct request *request_start(struct requests *requests, const struct caller *caller,
                              json_t *message, request_done *done, void *context);

/* Turns a named and selected profile into a body, on a worker. `message` is the request's own, so
 * it can carry options; nothing of the caller's is passed, since the caller may be gone. */
typedef bool request_writer(struct profile *profile, const json_t *message, struct buffer *body,
                            struct error *error);

/* As above, for a message of selection keys (target, for, from, metric...) that needs no command.
 * `detail` is an enum symbolize_detail. */
struct request *request_start_profile(struct requests *requests, const struct caller *caller,
                                      json_t *message, unsigned detail, request_writer *writer,
                                      request_done *done, void *context);

/* For a caller that has left: `done` will not be called. Every request must be done or cancelled
 * before the daemon closes. */
void request_cancel(struct request *request);

#endif
