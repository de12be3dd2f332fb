/* One process's part in an order to time: finds its functions on a worker, and afterwards says what
 * became of them. Loop only. */
#ifndef DAEMON_AGENTS_TIMING_ORDER_H
#define DAEMON_AGENTS_TIMING_ORDER_H

#include "daemon/agents/agent.h"

struct timing_order;

/* `error` is an errno. `addresses` are the tail for WIRE_OP_TIME, and are good during the call. */
typedef void timing_planned(void *context, int error, struct bytes addresses);

/* Both texts are lib/symbols/names/timing_rules.h. NULL when out of memory. */
struct timing_order *timing_order_start(const struct agent *agent, const char *rules,
                                        const char *asked, timing_planned *planned, void *context);

/* Adds the process's answer, whose tail is `refusals`, to a verdict. That is NULL at first, and
 * gathers the answers of all processes:
 *
 *   timed     {name, module, is_asked}, for each function that is timed now
 *   refused   {name, module, reason}, for each that was asked for and is not
 *   globs     for each that was asked for, null if it matched, or else advice
 *
 * Each is an object, whose keys serve only to tell its entries apart. */
void timing_order_conclude(struct timing_order *order, struct stream *stream,
                           struct reader refusals, json_t **verdict);

/* `planned` will not be called. Accepts NULL. */
void timing_order_free(struct timing_order *order);

/* Whether every glob matched, and some function that was asked for is timed. */
bool timing_verdict_check(const json_t *verdict, struct error *error);

/* Fills in what an errno from that process means. Always false. */
bool timing_explain_failure(int number, uint32_t pid, struct error *error);

/* No request waits for the outcome of `run --time`, so a failure is kept on the run for reports to
 * note. It is cleared if a later process times something. */
void timing_remember_problem(struct stream *stream, const json_t *verdict, int number);

/* Appends a sentence on the functions that were refused, if any were. */
void timing_verdict_add_refusals(struct buffer *out, const json_t *verdict);

#endif
