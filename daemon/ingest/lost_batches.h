/* Notices that a stream has had batches stored which the store no longer has, as when the state
 * directory was deleted while no daemon ran, and has reports say so. Loop only. */
#ifndef DAEMON_INGEST_LOST_BATCHES_H
#define DAEMON_INGEST_LOST_BATCHES_H

#include "daemon/ingest/ingest.h"

/* Takes a WIRE_STORED. */
bool lost_batches_take(struct stream *stream, struct module_map *modules, struct frame frame,
                       struct ingest_scratch *scratch, struct error *error);

/* For agents that send no such frame. Call the first before a WIRE_BATCH is applied, and the second
 * when an agent has answered an order, and so has sent all that it has. */
void lost_batches_check_batch(struct stream *stream, struct frame frame);
void lost_batches_check_answer(struct stream *stream);

#endif
