/* What the quick paths of a timed call need to know. hook.c checks it. */
#ifndef AGENT_SOURCES_LATENCY_HOOK_LAYOUT_H
#define AGENT_SOURCES_LATENCY_HOOK_LAYOUT_H

/* struct open_call, and its table */
#define OPEN_STATE 0
#define OPEN_STARTED 8
#define OPEN_THREAD 16
#define OPEN_FUNCTION 24
#define OPEN_SIZE_BITS 5
#define OPEN_HASH_BITS 14

/* struct thread */
#define THREAD_OUTERMOST 96

/* struct timed_thread */
#define TIMED_THREAD 0
#define TIMED_SERIAL 8
#define TIMED_MAY_KEEP 32
#define TIMED_HISTOGRAMS 98408
#define TIMED_CURSOR (TIMED_HISTOGRAMS + 56)
#define TIMED_PENDING (TIMED_HISTOGRAMS + 64)
#define TIMED_ROUND (TIMED_HISTOGRAMS + 72)
#define TIMED_SHORTCUT_KEYS (TIMED_HISTOGRAMS + 88)
#define TIMED_SHORTCUT_ENDS (TIMED_SHORTCUT_KEYS + 8 * 1376)
#define TIMED_SHORTCUT_BITS 9

/* struct shortcut_end */
#define SHORTCUT_LIMIT 0
#define SHORTCUT_CELL 4

/* struct cell */
#define CELL_CALLS 8
#define CELL_TOTAL 16

/* struct timed_function */
#define FUNCTION_NEXT 32
#define FUNCTION_SIZE 80

#define CLOCK_SCALE 8
#define CLOCK_QUICK_TICKS 0x40000000 /* fewer than these, times the scale, fit a word */

#endif
