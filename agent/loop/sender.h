/* The agent's one thread, and how host threads ask things of it.
 *
 * It is made with a bare clone, so glibc does not know of it. The host keeps its single-thread fast
 * paths, ends with its own last thread, and lends us neither its malloc nor its thread-local
 * storage. In return the sender may call nothing in libc that uses any of those. It blocks every
 * signal, and has a descriptor table of its own. */
#ifndef AGENT_LOOP_SENDER_H
#define AGENT_LOOP_SENDER_H

#include "agent/loop/mailbox.h"

/* Host thread. If no thread can be made, requests are served on the thread that makes them. */
void sender_start(void);

/* Whether the thread exists, though it may be on its way out. */
bool sender_is_running(void);

/* Host thread. Returns the answer, or -errno after at most `limit_ms`. */
int sender_request(enum request_kind kind, uintptr_t value, int limit_ms);

/* Host thread. Between these two the process has no sender. If another thread stays between them
 * for too long, both do nothing. */
void sender_suspend(void);
void sender_resume(void);

/* Safe everywhere: asks for a harvest before the next tick. */
void sender_request_harvest(void);

/* Safe everywhere: for record_init. */
void sender_note_record(bool ring_is_half_full);

/* In a forked child. */
void sender_forget(void);

#endif
