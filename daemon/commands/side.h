/* One profile that a request asks for: a report has one side, and a diff two. Loop only. */
#ifndef DAEMON_COMMANDS_SIDE_H
#define DAEMON_COMMANDS_SIDE_H

#include "daemon/control/target.h"
#include "daemon/query/gather.h"
#include "lib/analysis/select/selection.h"

/* A zeroed one may be freed. */
struct side {
    json_t *message; /* which the texts below belong to */
    struct target target;
    struct selection selection;
    bool keeps_every_metric; /* as a saved file does */
    bool has_window;         /* else each run is taken from its last reset */
    struct window window;
    int64_t for_ns; /* or 0 */
    bool counts;
    const char *functions; /* or NULL */
    struct scope scope;
};

/* Takes the message, and finds its target. */
bool side_read(struct side *side, const struct request *request, json_t *message,
               struct error *error);

/* Fills in `scope`. It is an error if no run was alive in the window. */
bool side_make_scope(struct side *side, struct request *request, int64_t now_ns,
                     struct error *error);

void side_free(struct side *side);

#endif
