/* Runs a function's call frame instructions to find its caller. Signal handler or sender. */
#ifndef COMMON_UNWIND_CFI_H
#define COMMON_UNWIND_CFI_H

#include "common/unwind/eh_frame.h"
#include "common/unwind/frame.h"

/* How to recover one of the caller's registers. The canonical frame address (CFA) is the stack
 * pointer before the call. */
enum cfi_kind {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET, /* saved at CFA + operand */
    CFI_IS_OFFSET,
    CFI_IN_REGISTER,
    CFI_AT_EXPRESSION, /* the operand is its distance from the row's `origin` */
    CFI_IS_EXPRESSION,
};

/* What holds at one address, and from `start` until before `end`. */
struct cfi_row {
    uintptr_t start;
    uintptr_t end;
    uintptr_t origin;
    uint8_t return_register;
    uint8_t cfa_kind; /* CFI_IS_OFFSET from cfa_register, or CFI_IS_EXPRESSION */
    uint8_t cfa_register;
    bool is_signal_frame;
    int32_t cfa_offset;
    int32_t cfa_expression;
    uint8_t kinds[REGISTER_COUNT];
    int32_t operands[REGISTER_COUNT];
};

enum step {
    STEP_DONE,
    STEP_OUTERMOST, /* the frame says that it has no caller */
    STEP_NEEDS_FP,  /* nothing was changed, and it would work with the frame pointer known */
    STEP_FAILED,
};

bool cfi_find_row(const struct fde *fde, uintptr_t address, struct cfi_row *row);

/* Turns `frame` into its caller's. */
enum step cfi_step(const struct cfi_row *row, struct address_space *space, struct frame *frame);

/* The CFA by a register and an offset. `fp_slot` is where the function saves the frame pointer,
 * relative to the CFA, or 0. */
static inline enum step cfi_find_cfa(const struct frame *frame, struct memory *stack, unsigned base,
                                     int64_t offset, int64_t fp_slot, uint64_t *cfa)
{
    /* A step by frame pointer may leave the stack pointer unknown. The frame pointer then points
     * at the slot in which the one before it was saved. */
    if (base == REGISTER_SP && !frame_knows(frame, base) && fp_slot) {
        base = REGISTER_FP;
        offset = -fp_slot;
    }
    if (!frame_get(frame, stack, base, cfa))
        return frame_knows(frame, REGISTER_FP) ? STEP_FAILED : STEP_NEEDS_FP;
    *cfa += (uint64_t)offset;
    return STEP_DONE;
}

/* Ends a step by taking the pc from the restored `return_register`. */
static inline enum step cfi_return(struct frame *frame, struct memory *stack,
                                   unsigned return_register)
{
    uint64_t pc;
    if (!frame_get(frame, stack, return_register, &pc))
        return STEP_FAILED;
    frame->pc = strip_return_address(pc);
    frame->known &= ~(1U << return_register);
    frame->interrupted = false;
    return STEP_DONE;
}

#endif
