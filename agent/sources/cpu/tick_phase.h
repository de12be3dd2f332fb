/* Keeps a busy thread's CPU clock from staying in step with the kernel's tick. Sender only.
 *
 * CPU timers fire only on the tick. A thread that never leaves its CPU therefore meets them at the
 * same points of any loop that it times by its own clock, however the timer is set. On a busy
 * machine other work shifts it. On an idle one the sender does, by doing its next round on that
 * thread's CPU. */
#ifndef AGENT_SOURCES_CPU_TICK_PHASE_H
#define AGENT_SOURCES_CPU_TICK_PHASE_H

/* The caller is a new sender, with a thread of its own. */
void tick_phase_start(void);

/* After each harvest, whose accounts it reads. */
void tick_phase_review(void);

#endif
