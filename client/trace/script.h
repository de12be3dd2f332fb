/* Lays a script, as stub.h describes it, on a stopped thread's stack. */
#ifndef CLIENT_TRACE_SCRIPT_H
#define CLIENT_TRACE_SCRIPT_H

#include "client/trace/stub.h"
#include "client/trace/tracee.h"

/* All are addresses in the process. From the top of the stack down: */
struct script {
    uintptr_t frame;
    uintptr_t signal_mask; /* in the frame, like the next */
    uintptr_t result;
    uintptr_t data;
    uintptr_t steps;
    uintptr_t stack; /* has room only for the stub's own functions, and a signal */
    uintptr_t stub;
};

/* Copies the stub to `stub`, and writes the way back with room for that many steps before it, and
 * that much data. The thread is not yet changed. False if its stack has no room, or may be one that
 * is too small to share. */
bool script_open(struct script *script, const struct tracee *tracee, const struct buffer *vectors,
                 uintptr_t stub, size_t step_count, size_t data_size);

static inline uintptr_t script_step_address(const struct script *script, size_t index)
{
    return script->steps + index * sizeof(struct script_step);
}

/* A step that calls one of the stub's functions. */
struct script_step script_stub_step(const struct script *script, const char *label, uint64_t first,
                                    uint64_t second);
struct script_step script_call_step(const struct script *script, const struct system_call *call);

bool script_write(const struct script *script, const struct tracee *tracee, size_t index,
                  const struct script_step *steps, size_t count);

/* Has the thread go on from that step. */
bool script_enter(const struct script *script, const struct tracee *tracee, size_t index);

#endif
