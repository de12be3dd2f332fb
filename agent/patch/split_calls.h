/* Direct calls whose displacement crosses a cache line, and so cannot be sent to a stub. Their
 * callee's entry finds their slots here. A line has at most one, which returns to its first bytes.
 */
#ifndef AGENT_PATCH_SPLIT_CALLS_H
#define AGENT_PATCH_SPLIT_CALLS_H

#include "common/code/survey.h"

struct split_call {
    uint32_t displacement;
    uint32_t slot_end; /* in bytes, from the start of a thread's slots; 0 if the line has none */
};

/* One module's. The hook reads it. */
struct split_calls {
    uintptr_t first_line;
    size_t line_count;
    intptr_t array; /* as in struct stub_slot */
    struct split_call lines[];
};

/* Sender. NULL when out of memory, and those calls are then counted as indirect ones are. */
struct split_calls *split_calls_list(const struct survey *survey, int32_t array);
void split_calls_free(struct split_calls *calls);

#endif
