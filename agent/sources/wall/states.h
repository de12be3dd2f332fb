/* Divides a thread's wall time into running, queued and blocked. Only the sender uses this.
 *
 * A look cannot tell running from queued, and takes a thread that was woken and has yet to run for
 * blocked. The kernel knows how long the thread was queued, but not where. So that time is taken
 * first from what was seen as running and exceeds the CPU time, and then from what was seen as
 * blocked. */
#ifndef AGENT_SOURCES_WALL_STATES_H
#define AGENT_SOURCES_WALL_STATES_H

#include "agent/batch/batch.h"

/* The kernel's figures that no wall time stands for yet. A zeroed one has none. */
struct state_balance {
    int64_t cpu_ns;
    int64_t queued_ns;
    int64_t sample_parts; /* how near the queued time is to deserving a sample */
};

void states_add_readings(struct state_balance *balance, int64_t cpu_ns, int64_t queued_ns);

/* Each returns how much of that time was queued. `running_ns` is yet to be taken, in the second. */
int64_t states_take_running(struct state_balance *balance, int64_t running_ns);
int64_t states_take_blocked(struct state_balance *balance, int64_t blocked_ns, int64_t running_ns);

/* Takes only the queued part of that, and leaves the rest for states_take_running. */
int64_t states_take_excess(struct state_balance *balance, int64_t running_ns);

/* Adds a sample to the batch, with `queued_ns` of it as queued and the rest in `state`, which is
 * NULL if it is not known. */
void states_report(struct state_balance *balance, struct thread *thread,
                   const struct batch_sample *sample, int64_t queued_ns, const char *state);

#endif
