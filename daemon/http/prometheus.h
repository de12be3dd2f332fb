/* The daemon's answers in Prometheus's forms. Both are false when out of memory. */
#ifndef DAEMON_HTTP_PROMETHEUS_H
#define DAEMON_HTTP_PROMETHEUS_H

#include "lib/base/buffer.h"

/* The answer to `status`, in the text exposition format. `host` is not used. */
bool prometheus_render_metrics(struct buffer *body, const char *status, const char *host);

/* The answer to `list`, for HTTP service discovery: a group for each live name, whose one target is
 * `host`. It has the labels on which all of that name's runs agree. */
bool prometheus_render_targets(struct buffer *body, const char *list, const char *host);

#endif
