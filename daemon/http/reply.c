/* Sends HTTP responses, with the headers that keep other sites from using them. */
#include "daemon/http/reply.h"

#include <event2/buffer.h>
#include <stdio.h>

#include "lib/base/array.h"
#include "lib/base/text.h"

static const struct {
    const char *code;
    int status;
} statuses[] = {
    {ERROR_USAGE, HTTP_BADREQUEST},      {ERROR_AMBIGUOUS, HTTP_BADREQUEST},
    {ERROR_DENIED, HTTP_DENIED},         {ERROR_NOT_FOUND, HTTP_NOTFOUND},
    {ERROR_NO_DATA, HTTP_NOTFOUND},      {ERROR_LIMIT, HTTP_SERVUNAVAIL},
    {ERROR_NO_MEMORY, HTTP_SERVUNAVAIL},
};

void http_add_header(struct evhttp_request *asked, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(asked), name, value);
}

static void release_bytes(const void *bytes, size_t size, void *block)
{
    (void)bytes;
    (void)size;
    free(block);
}

/* The loop never copies a body. evhttp would send one for HEAD too, so that is left out here. */
static bool attach_body(struct evhttp_request *asked, struct buffer *body)
{
    if (body->failed)
        return false;
    if (!body->size || evhttp_request_get_command(asked) == EVHTTP_REQ_HEAD)
        return true;
    if (evbuffer_add_reference(evhttp_request_get_output_buffer(asked), body->data, body->size,
                               release_bytes, body->data) != 0)
        return false;
    *body = (struct buffer){0};
    return true;
}

void http_reply(struct evhttp_request *asked, int status, const char *content_type,
                struct buffer *body)
{
    char length[24];
    snprintf(length, sizeof length, "%zu", body->size);
    if (!attach_body(asked, body)) {
        status = HTTP_SERVUNAVAIL;
        snprintf(length, sizeof length, "0");
    }
    buffer_free(body);
    http_add_header(asked, "Content-Type", content_type);
    http_add_header(asked, "Content-Length", length);
    http_add_header(asked, "Connection", "close");
    http_add_header(asked, "Cache-Control", "no-store");
    http_add_header(asked, "X-Content-Type-Options", "nosniff");
    http_add_header(asked, "X-Frame-Options", "DENY");
    http_add_header(asked, "Cross-Origin-Resource-Policy", "same-origin");
    evhttp_send_reply(asked, status, NULL, NULL);
}

void http_refuse(struct evhttp_request *asked, int status, const char *message)
{
    struct buffer body = {0};
    text_add_safe_lines(&body, message);
    buffer_add(&body, "\n");
    http_add_header(asked, "X-Go-Pprof", "1"); /* go tool pprof then shows the message */
    http_reply(asked, status, "text/plain; charset=utf-8", &body);
}

void http_reply_error(struct evhttp_request *asked, const struct error *error)
{
    int status = HTTP_INTERNAL;
    for (size_t i = 0; i < LENGTH_OF(statuses); i++)
        if (!strcmp(error->code, statuses[i].code))
            status = statuses[i].status;
    http_refuse(asked, status, error->message);
}
