/* Keeps sampled time in step with the kernel's accounting. Only the sender uses this.
 *
 * A sample stands for one period, which is right on average. The ledger holds the difference from
 * the real clocks. It trims a sample that would put the process's total more than 1% ahead, and
 * reports time that samples will never stand for as [unsampled]. */
#ifndef AGENT_SOURCES_CPU_LEDGER_H
#define AGENT_SOURCES_CPU_LEDGER_H

#include "agent/sources/source.h"

/* Starts a stream's ledger at this reading of the process's clock, forgetting a parent's. */
void ledger_start(int64_t process_ns);
void ledger_free(void);

/* The sender's clock begins again from zero. */
void ledger_restart_sender(void);

/* A harvest charges each thread what it has used, then gives the present readings of the process's
 * clock and the sender's, and then pays for each sample. */
void ledger_charge(struct thread *thread, int64_t cpu_ns);
void ledger_charge_process(int64_t process_ns, int64_t sender_ns);

/* Returns how much of a sample's nominal time it may stand for. */
int64_t ledger_pay(struct thread *thread, int64_t nominal_ns);

/* Takes over what a thread that is gone was still owed. */
void ledger_close(struct thread *thread);

/* Reports time that no sample has stood for. A routine harvest reports only what is long overdue.
 */
void ledger_settle(enum harvest_kind kind);

#endif
