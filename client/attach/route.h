/* Gets a process's data to the daemon from wherever it runs. What the process cannot reach, we lend
 * to the daemon on its behalf: a socket in its network namespace, and the files of its modules. */
#ifndef CLIENT_ATTACH_ROUTE_H
#define CLIENT_ATTACH_ROUTE_H

#include "client/attach/target.h"
#include "lib/base/socket_dir.h"

struct route {
    char directory[PATH_MAX]; /* the socket directory to give its agent */
    uid_t listener;           /* the user that it will find listening, as it knows that user */
    bool has_lent_socket;
    ARRAY(struct attach_file) files;
};

/* Fills in a zeroed route for the run with that token. Free it whatever the result. */
bool route_prepare(struct route *route, const struct target *target,
                   const uint8_t token[WIRE_ID_SIZE], struct error *error);
void route_free(struct route *route);

#endif
