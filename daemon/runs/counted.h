/* Which functions a run's processes are to count. Loop only.
 *
 * That is what `count` last chose, for the run or for one process, together with the functions of
 * every request that is counting for its own stretch of time. Each is a lib/symbols/names/choice.h.
 */
#ifndef DAEMON_RUNS_COUNTED_H
#define DAEMON_RUNS_COUNTED_H

#include "daemon/runs/stream.h"

/* False if the stream is to count nothing. Else fills an empty buffer, which may fail. */
bool counted_choice(const struct stream *stream, struct buffer *choice);

/* Keeps what `count` chose for one process. `functions` is NULL for off. False when out of memory.
 */
bool counted_choose_for(struct stream *stream, const char *functions);

/* Makes every stream owe an order to count, and returns the generation of that. */
uint32_t counted_renew(struct run *run);

#endif
