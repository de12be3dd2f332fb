/* A whole daemon inside a test's own process, with a stand-in for an agent's side of the wire. */
#ifndef TESTS_UNIT_DAEMON_EMBEDDED_H
#define TESTS_UNIT_DAEMON_EMBEDDED_H

#include <jansson.h>

#include "daemon/main/daemon.h"

struct embedded {
    char dir[64];
    struct settings settings;
    struct daemon daemon;
};

/* Makes the directory and the settings. These two abort on failure. */
void embedded_prepare(struct embedded *embedded);
void embedded_remove(struct embedded *embedded);

/* The daemon must be closed whatever the result. */
bool embedded_open(struct embedded *embedded, struct error *error);
bool embedded_close(struct embedded *embedded);

/* Delivers bytes on a new connection to one of the sockets, and turns the loop until the daemon
 * has closed it. What came back goes in `answer`, if that is not NULL. */
void embedded_talk(struct embedded *embedded, enum socket_role role, struct bytes bytes,
                   struct buffer *answer);

/* The answer to a request, or NULL if there was none. */
json_t *embedded_ask(struct embedded *embedded, const char *request);

void wire_add_frame(struct buffer *out, enum wire_type type, const void *fixed, size_t fixed_size,
                    struct bytes tail);

/* The greeting of a run named "test". The number makes its token and its stream. */
void wire_add_hello(struct buffer *out, uint64_t number);

/* A module, then batches 1 to `count`, the last of which ends the process. Each has one sample of
 * 10 ms, and 7 calls. */
void wire_add_work(struct buffer *out, uint64_t count);

#endif
