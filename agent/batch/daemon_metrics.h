/* Which of the metrics from FIRST_ADDED_METRIC on the daemon can keep. Only the sender uses this.
 * A set of metrics has a bit for each id. */
#ifndef AGENT_BATCH_DAEMON_METRICS_H
#define AGENT_BATCH_DAEMON_METRICS_H

#include "agent/batch/frame.h"

/* From a WIRE_ACK. */
void daemon_metrics_set(uint64_t known);

/* There is no daemon, or it has not answered yet. */
void daemon_metrics_forget(void);

/* False once the daemon has answered without listing it. */
bool daemon_metrics_may_send(uint32_t metric);

/* Writes a note for each metric of the set that the daemon does not know, or may not. */
void daemon_metrics_write_notes(struct frame_writer *writer, uint64_t recorded);

#endif
