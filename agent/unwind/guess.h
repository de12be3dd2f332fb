/* Finds a caller where call frame information cannot. Every candidate is checked against the call
 * instruction that it returns to. Signal handler or sender. */
#ifndef AGENT_UNWIND_GUESS_H
#define AGENT_UNWIND_GUESS_H

#include "agent/unwind/frame.h"

enum guess {
    GUESS_NONE,
    GUESS_CALLER,
    GUESS_LIKELY,   /* the caller, provided that the walk goes on from it to an entry point */
    GUESS_ANCESTOR, /* frames between may be missing */
};

/* Host thread, once. */
void guess_init(void);

/* Whether a frame at `pc` is the bottom of a coroutine made by makecontext. */
bool guess_is_coroutine_entry(uintptr_t pc);

/* Whether `pc`, which has no call frame information, is in the first code that a process runs. */
bool guess_is_process_entry(uintptr_t pc);

/* Turns a frame in code with no call frame information into its caller's. */
enum guess guess_caller(struct address_space *space, struct frame *frame);

/* The start of the function around `address`, or 0 if it has no call frame information. */
uintptr_t guess_function(struct memory *code, uintptr_t address);

/* The evidence that a search asks of a return address, from the best to the worst. */
enum fp_round { FP_ROUND_AS_PROLOGUE, FP_ROUND_DIRECT_CALL, FP_ROUND_INDIRECT_CALL, FP_ROUND_OVER };

/* Goes up the stack through the places that an unknown frame pointer may point at. */
struct fp_search {
    uintptr_t function;
    uintptr_t lowest;
    uintptr_t next;
    enum fp_round round;
};

bool fp_search_start(struct fp_search *search, struct address_space *space,
                     const struct frame *frame);

/* The next candidate, or 0. It is `certain` if its return address follows a call to the frame's
 * own function. */
uintptr_t fp_search_next(struct fp_search *search, struct address_space *space, bool *certain);

#endif
