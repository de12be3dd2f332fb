/* Which functions a run's processes are to time. Loop only.
 *
 * That is what `time` has chosen, for the run or for one process, together with the functions of
 * every request that is timing for its own stretch. Each is a lib/symbols/names/timing_rules.h. */
#ifndef DAEMON_RUNS_TIMED_H
#define DAEMON_RUNS_TIMED_H

#include "daemon/runs/stream.h"

/* Fills an empty buffer, which may fail. It stays empty if the stream is to time nothing. */
void timed_rules(const struct stream *stream, struct buffer *rules);

/* Adds rules to those of the run's processes, or of the one with that pid. With none, clears them.
 */
bool timed_change(struct run *run, uint32_t pid, const char *more, struct error *error);

/* The rules to judge again when a stream has loaded more modules, or NULL. */
const char *timed_rules_to_check_again(const struct stream *stream);

/* Makes every stream owe an order to time, and returns the generation of that. */
uint32_t timed_renew(struct run *run);

/* Reads a request's globs of functions, which are one text or a list under `key`, as rules. */
bool timed_read_rules(const json_t *message, const char *key, bool is_on, struct buffer *rules,
                      struct error *error);

#endif
