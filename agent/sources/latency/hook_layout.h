/* What the quick paths of a timed call need to know. hook.c checks it. */
#ifndef AGENT_SOURCES_LATENCY_HOOK_LAYOUT_H
#define AGENT_SOURCES_LATENCY_HOOK_LAYOUT_H

/* struct open_call, and its table */
#define OPEN_STATE 0
#define OPEN_STARTED 8
#define OPEN_THREAD 16
#define OPEN_TICKET 24
#define OPEN_FUNCTION 28
#define OPEN_SIZE_BITS 5
#define OPEN_HASH_BITS 14

/* struct timed_thread */
#define TIMED_THREAD 0
#define TIMED_OUTERMOST 8
#define TIMED_LABEL_CHANGES 16
#define TIMED_SERIAL 24
#define TIMED_LEAST_OF_LONGEST 64 /* in the first row */
#define TIMED_CURSOR 98352
#define TIMED_RECENT 98360
#define TIMED_RECENT_BITS 9

/* struct cell */
#define CELL_KEY 0
#define CELL_CALLS 8
#define CELL_TOTAL 16
#define CELL_LONGEST 24
#define CELL_ROW 32

/* struct timed_function */
#define FUNCTION_NEXT 32
#define FUNCTION_SIZE 80

#define CLOCK_SCALE 8
#define CLOCK_QUICK_TICKS 0x40000000 /* fewer than these, times the scale, fit a word */

#endif
