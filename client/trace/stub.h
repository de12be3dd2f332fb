/* The few instructions that gprofctl copies into a process, and the script that they follow.
 *
 * A script is an array of steps on the borrowed thread's stack, each of which is a call. The last
 * is always rt_sigreturn, with a frame that holds the thread's own registers. So once a thread has
 * been pointed at a script, it needs no tracer to get back. */
#ifndef CLIENT_TRACE_STUB_H
#define CLIENT_TRACE_STUB_H

#define STEP_FUNCTION 0
#define STEP_NUMBER 8
#define STEP_ARGUMENTS 16
#define STEP_STACK 64
#define STEP_SKIP 72
#define STEP_RESULT 80
#define STEP_SIZE 88

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

struct script_step {
    uint64_t function;
    uint64_t number; /* for stub_system_call */
    uint64_t arguments[6];
    uint64_t stack;
    uint64_t skip; /* bytes of script to pass over if the result, as an int, is not 0 */
    uint64_t result;
};

_Static_assert(offsetof(struct script_step, arguments) == STEP_ARGUMENTS &&
                   offsetof(struct script_step, stack) == STEP_STACK &&
                   offsetof(struct script_step, result) == STEP_RESULT &&
                   sizeof(struct script_step) == STEP_SIZE,
               "the stub knows a step");

/* Follows the script that registers_enter_script has named. The others are for steps to call. */
extern const char stub_start[];
extern const char stub_system_call[];
extern const char stub_store_int[];       /* (int *to, int value) */
extern const char stub_store_long[];      /* (long *to, long value) */
extern const char stub_add_if_positive[]; /* (long *sum, const long *more) */
extern const char stub_do_nothing[];
extern const char stub_return[]; /* (the signal frame) */
extern const char stub_end[];

static inline size_t stub_size(void)
{
    return (uintptr_t)stub_end - (uintptr_t)stub_start;
}

/* Where one of those labels is in a copy of the stub. */
static inline uint64_t stub_address(uintptr_t copy, const char *label)
{
    return copy + ((uintptr_t)label - (uintptr_t)stub_start);
}
#endif

#endif
