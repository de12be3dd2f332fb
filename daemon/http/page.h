/* The front page, and the requests that its script makes. These fill in a struct http_route. */
#ifndef DAEMON_HTTP_PAGE_H
#define DAEMON_HTTP_PAGE_H

#include "daemon/http/parameters.h"
#include "lib/base/buffer.h"
#include "lib/profile/profile.h"

bool page_ask_runs(json_t *message, const struct evkeyvalq *query, struct error *error);
bool page_ask_timeline(json_t *message, const struct evkeyvalq *query, struct error *error);
bool page_ask_latency(json_t *message, const struct evkeyvalq *query, struct error *error);
bool page_ask_diff(json_t *message, const struct evkeyvalq *query, struct error *error);

bool page_write_profile(struct profile *profile, const json_t *message, struct buffer *body,
                        struct error *error);

/* Both take the answer to `list`. The first adds the daemon's time, and the widths of its slices.
 */
bool page_render_runs(struct buffer *body, const char *list, const char *host);
bool page_render_front(struct buffer *body, const char *list, const char *host);

#endif
