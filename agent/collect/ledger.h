/* Keeps sampled time in step with the kernel's accounting. Only the sender uses this.
 *
 * A sample stands for one period, which is right on average. The ledger holds the difference from
 * the real clocks. It trims a sample that would put the process's total more than 1% ahead, and
 * reports time that samples will never stand for as [unsampled]. */
#ifndef AGENT_COLLECT_LEDGER_H
#define AGENT_COLLECT_LEDGER_H

#include "agent/sample/thread.h"

enum settling {
    SETTLE_ROUTINE, /* only what is long overdue */
    SETTLE_ASKED,   /* someone is about to read the total */
    SETTLE_FINAL,
};

/* Starts a stream's ledger at this reading of the process's clock, forgetting a parent's. */
void ledger_start(int64_t process_ns);

/* The calling thread is a new sender, or with `false` a host thread that is standing in for one. */
void ledger_set_sender(bool is_sender);

/* Whether the host has used any CPU since the last ledger_mark. Cheap. */
void ledger_mark(void);
bool ledger_host_has_run(void);

/* A round charges each thread, then reads the process, then pays for each sample. */
void ledger_charge(struct thread *thread, int64_t cpu_ns);
void ledger_read_process(void);

/* Returns how much of a sample's nominal time it may stand for. */
int64_t ledger_pay(struct thread *thread, int64_t nominal_ns);

/* Takes over what a thread that is gone was still owed. */
void ledger_close(struct thread *thread);

void ledger_settle(enum settling settling);

#endif
