/* The agent's life in a process. Host threads call these, and none of them changes errno. */
#ifndef AGENT_LIFECYCLE_AGENT_H
#define AGENT_LIFECYCLE_AGENT_H

#include "agent/record/thread.h"

/* How long a host thread waits for the sender. */
enum { HANDOVER_LIMIT_MS = 900, REQUEST_LIMIT_MS = 3000 };

/* Starts the agent, unless it has been started or is to stay inert. Another library's constructor
 * can need it before ours has run. */
void agent_start(void);

/* In place of agent_start, for an agent that is loaded to be attached. */
void agent_stay_inert(void);

/* Registers the fork handler, unless that is done. */
void agent_watch_forks(void);

/* An attach, in two steps, between which the wrappers are bound. There must be no stream. Each
 * returns 0 or -errno, and the first gives EAGAIN until the last stream's sender has ended. */
int agent_prepare_attach(char *const variables[]);
int agent_attach(void);

/* Whether this process is being profiled. False in a child of vfork, which must touch nothing. */
bool agent_is_active(void);

/* Whether the programs that this process goes on to exec are to stay unprofiled. */
bool agent_has_ended_run(void);

/* Later children and programs are not profiled. */
void agent_exclude_children(void);

/* Starts sampling the calling thread, with a record that it has claimed. */
void agent_enter_thread(struct thread *thread);

void agent_after_fork(void);

/* Hands everything to the daemon. The flag says what the process is about to do, or is 0. */
void agent_hand_over(enum wire_batch_flag flag);

void agent_write_gmon(void);

#endif
