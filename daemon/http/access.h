/* Who may use HTTP. It has no peer credentials, so a client either shows the token and reads every
 * run, or comes over loopback and reads those of the daemon's own user. */
#ifndef DAEMON_HTTP_ACCESS_H
#define DAEMON_HTTP_ACCESS_H

#include <netinet/in.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct http_access {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    struct buffer token; /* empty for none */
};

#define AUTO_HTTP_ACCESS __attribute__((cleanup(http_access_free)))

/* Reads ADDRESS:PORT, and looks up no name. */
bool http_access_set_address(struct http_access *access, const char *text, struct error *error);

/* Fills a zeroed `access`, which the caller frees either way. `token_file` may be NULL. */
bool http_access_load(struct http_access *access, const char *address, const char *token_file,
                      struct error *error);
void http_access_free(struct http_access *access);

/* Whether an Authorization header, which may be NULL, has the token: as a bearer token, or as the
 * Basic password of any user. */
bool http_access_has_token(const struct http_access *access, const char *authorization);

/* Whether a Host header, which may be NULL, can only mean this machine. A web page whose own name
 * has been made to resolve to 127.0.0.1 still sends that name. Any port will do, for tunnels. */
bool http_host_is_loopback(const char *host);

#endif
