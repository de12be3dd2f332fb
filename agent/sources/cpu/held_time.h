/* Says when threads spend much of their time in handlers that hold samples back (handlers.h). A
 * held sample cannot be told from another, so the sender looks at the threads' masks. Sender only.
 */
#ifndef AGENT_SOURCES_CPU_HELD_TIME_H
#define AGENT_SOURCES_CPU_HELD_TIME_H

#include "agent/record/thread.h"

/* In a harvest, for each thread whose timer's samples are in use. */
void held_time_add_thread(const struct thread *thread);

/* After those. Looks at one of them, chosen by its share of the CPU time. */
void held_time_review(void);

#endif
