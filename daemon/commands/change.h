/* What `time` has in common with the other requests that change a run. Loop only. */
#ifndef DAEMON_COMMANDS_CHANGE_H
#define DAEMON_COMMANDS_CHANGE_H

#include "daemon/control/pending.h"

/* Reads "on", which must be given. */
bool change_read_switch(const json_t *message, bool *on, struct error *error);

/* Appends to the "runs" of an answer, which becomes NULL when out of memory. */
void change_list_run(json_t **runs, const struct run *run);

/* Notes the processes that did not answer the request's order, of this many operations, or that
 * could not yet restore all of their code. */
void change_note_unfinished(struct request *request, enum wire_operation code,
                            size_t operation_count);

/* Like request_reply, with a note if the change could not be stored. */
bool change_reply(struct request *request, json_t *answer, struct error *error);

#endif
