/* What a thread keeps while it makes timed calls. The hook makes it, and it passes on with the
 * thread's record. */
#ifndef AGENT_SOURCES_LATENCY_TIMED_THREAD_H
#define AGENT_SOURCES_LATENCY_TIMED_THREAD_H

#include "agent/record/thread.h"
#include "agent/sources/latency/histograms.h"
#include "agent/sources/latency/kept_entries.h"
#include "agent/sources/latency/timed_functions.h"

enum { SLOWEST_EACH_ROUND = 3, DETAIL_FIELD_BITS = CELL_ROW_BITS };

/* The longest calls of a row of cells since the last harvest, the longest first. */
struct longest_calls {
    _Atomic uint64_t ns[SLOWEST_EACH_ROUND];
};

struct timed_thread {
    struct thread *thread;
    uint64_t serial;               /* of its latest call, above the bits of a place */
    uintptr_t thread_storage;      /* an address in it, which lies just above a thread's stack */
    _Atomic uint32_t stacks_taken; /* since the last harvest */
    struct kept_entries kept;
    struct longest_calls longest[CELL_ROWS];
    struct histograms histograms;
};

/* In open_call's `marks`. */
enum call_mark {
    CALL_WAS_CHECKED = 1 << 0,
    CALL_WAS_COUNTED = 1 << 1, /* as one that never returned */
    CALL_IS_ON_OTHER_STACK = 1 << 2,
};

/* While false, the hook only passes calls on. */
extern _Atomic bool timing_is_on;

/* Sender. */
void timing_switch(bool is_on);

/* Calls that found no memory even to be counted in, since the sender last took this figure. */
extern _Atomic uint64_t timed_calls_lost;

/* Sender. NULL if the record's threads have made no timed call. */
struct timed_thread *timed_thread_of(const struct thread *thread);

/* Host thread, after it has changed its labels. */
void timed_thread_note_new_labels(void);

/* In a forked child: the calling thread is to get a new one. */
void timed_thread_forget(void);

/* A METRIC_SLOWEST record's detail has the middle bits of the call's start, its row and its
 * function. */
enum { START_BITS_DROPPED = 18, START_SHIFT = 2 * DETAIL_FIELD_BITS };
_Static_assert((int)MOST_TIMED_EVER <= (int)CELL_ROWS && (int)MOST_TIMED_EVER <= (int)FIELD_MASK,
               "a function fits its fields");

static inline uint64_t slowest_detail(uint64_t started, unsigned row, uint32_t function)
{
    return started >> START_BITS_DROPPED << START_SHIFT | row << DETAIL_FIELD_BITS | function;
}

static inline uint64_t slowest_started(uint64_t detail, uint64_t now)
{
    uint64_t age = ((now >> START_BITS_DROPPED) - (detail >> START_SHIFT)) << START_SHIFT;
    return now - (age >> START_SHIFT << START_BITS_DROPPED);
}

/* From timing.S, with two words of the stack: the hook's tag, and then the return address. True if
 * it has made that a stub, through which the call goes on. */
bool timing_enter(uintptr_t words[2]);

/* On the stack, as a timed call returns. */
struct timed_return {
    uint64_t now; /* or 0 if the clock has not been read */
    uint16_t stub_index;
    uintptr_t return_word;
};

void timing_leave(struct timed_return *frame);

#endif
