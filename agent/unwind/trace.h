/* Finds the caller of code with no call frame information by reading on to its return, and
 * following what each instruction does to the stack. Signal handler or sender. */
#ifndef AGENT_UNWIND_TRACE_H
#define AGENT_UNWIND_TRACE_H

#include "agent/unwind/frame.h"

enum trace_outcome {
    TRACE_LOST,
    TRACE_ASSUMED, /* the path passed a call that may not return, or a jump to an unknown place */
    TRACE_EXACT,
};

/* Fills in `caller` with the registers as they would be after the return. Generated code is not
 * traced, since it may be freed while it is being read. */
enum trace_outcome trace_to_return(struct address_space *space, const struct frame *frame,
                                   struct frame *caller);

enum effect_flow {
    EFFECT_NEXT,
    EFFECT_BRANCH, /* to the target, or on to the next */
    EFFECT_JUMP,
    EFFECT_CALL,
    EFFECT_UNKNOWN_JUMP,
    EFFECT_RETURN, /* or a tail call through the GOT, which comes to the same */
    EFFECT_TRAP,
};

enum move_kind {
    MOVE_ADD,   /* register = base + operand */
    MOVE_AND,   /* register = base & operand */
    MOVE_LOAD,  /* register = the word at base + operand */
    MOVE_STORE, /* the word at base + operand = register */
};

/* A register number of REGISTER_COUNT is one that is not followed. */
struct move {
    uint8_t kind;
    uint8_t number;
    uint8_t base;
    int32_t operand;
};

/* What one instruction does. The moves come in order, and then the clobbering. */
struct effect {
    enum effect_flow flow;
    uintptr_t next;
    uintptr_t target;
    uint32_t clobbered; /* registers that get a value which is not followed */
    unsigned move_count;
    struct move moves[3];
};

/* Each CPU's effects.c. `effect` starts zeroed. False if there is no instruction at `pc`. */
bool machine_read_effect(struct memory *code, uintptr_t pc, struct effect *effect);

static inline void effect_move(struct effect *effect, enum move_kind kind, unsigned number,
                               unsigned base, int64_t operand)
{
    effect->moves[effect->move_count++] =
        (struct move){(uint8_t)kind, (uint8_t)number, (uint8_t)base, (int32_t)operand};
}

#endif
