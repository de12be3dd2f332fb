/* Sends one HTTP response, after which evhttp closes the connection. */
#ifndef DAEMON_HTTP_REPLY_H
#define DAEMON_HTTP_REPLY_H

#include <event2/http.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"

enum { HTTP_UNAUTHORIZED = 401, HTTP_DENIED = 403 };

void http_add_header(struct evhttp_request *asked, const char *name, const char *value);

/* Takes the body's bytes. */
void http_reply(struct evhttp_request *asked, int status, const char *content_type,
                struct buffer *body);

/* A sentence as plain text. It may quote untrusted bytes. */
void http_refuse(struct evhttp_request *asked, int status, const char *message);

/* The same, with the status that fits the error's code. */
void http_reply_error(struct evhttp_request *asked, const struct error *error);

#endif
