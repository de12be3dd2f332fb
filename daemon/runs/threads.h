/* Keeps a stream's threads, and a row in history for each. Loop only.
 * The run must have a recording. Results are threads in its catalog, or NO_ID when out of memory.
 */
#ifndef DAEMON_RUNS_THREADS_H
#define DAEMON_RUNS_THREADS_H

#include "daemon/runs/stream.h"

/* Takes what a batch says of a thread, with its times since the epoch. Saying it again is harmless.
 * `is_brief_process` when this batch is the stream's first and last. `title` is the process's new
 * one, or "". */
uint32_t threads_update(struct stream *stream, const struct wire_thread *thread, struct window life,
                        const char *title, bool is_brief_process);

/* Id 0, or one that is not known, stands for the process as a whole. */
uint32_t threads_find(struct stream *stream, uint32_t wire_id);

/* Call with the threads of a batch that has been applied: those that have ended go. */
void threads_release(struct stream *stream, const uint32_t *wire_ids, size_t count);

#endif
