/* The labels that the agent itself gives to samples. They travel and are kept as a thread's own
 * are. */
#ifndef COMMON_OWN_LABELS_H
#define COMMON_OWN_LABELS_H

/* What ps shows, in a process that has written over its arguments. */
#define TITLE_LABEL "[process_title]"
enum { TITLE_SIZE = 128 };

/* On wall time. The time that a thread was not blocked lacks it if the kernel keeps no scheduler
 * statistics. */
#define STATE_LABEL "[thread_state]"
#define STATE_RUNNING "running"
#define STATE_QUEUED "queued"
#define STATE_BLOCKED "blocked"
#define THREAD_STATES STATE_RUNNING "|" STATE_QUEUED "|" STATE_BLOCKED

#endif
