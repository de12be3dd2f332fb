/* Interrupts a program wherever it can, walks its stack each time, and judges the result. */
#ifndef TESTS_PROGRAMS_UNWIND_WATCH_H
#define TESTS_PROGRAMS_UNWIND_WATCH_H

#include <stdbool.h>
#include <stdint.h>

struct expectation {
    bool like_backtrace; /* where glibc's walk gets as far, ours is the same */
    bool may_be_cut;
};

/* A return address that every whole stack of this thread must hold. 0 turns the judging off. */
extern _Thread_local uintptr_t watch_anchor;

void watch_init(struct expectation expectation);

/* Interrupts this thread after every instruction where the CPU can, and else by timer. A signal
 * handler must start it again. */
void watch_closely(void);
void watch_by_timer(void);
void watch_stop(void);

/* Whether the timer has had enough hits. Always true when single-stepping. */
bool watch_is_satisfied(void);

/* Prints the totals, and returns an exit status. */
int watch_report(void);

#endif
