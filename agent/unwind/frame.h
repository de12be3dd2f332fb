/* One frame's registers, and what each CPU's machine.c tells the unwinder about its code.
 * Signal handler or sender. */
#ifndef AGENT_UNWIND_FRAME_H
#define AGENT_UNWIND_FRAME_H

#include <ucontext.h>

#include "agent/unwind/memory.h"
#include "registers.h"

/* Registers go by their DWARF numbers. Few are ever needed, so a saved one is not fetched until
 * then: its value is the address of its slot. */
struct frame {
    uintptr_t pc;
    bool interrupted; /* pc is the next instruction to run, and no return address */
    uint32_t known;
    uint32_t saved;
    uint64_t values[REGISTER_COUNT];
};

/* Stacks and code are far apart, so each has a window of its own. */
struct address_space {
    struct memory stack;
    struct memory code;
};

static inline void frame_set(struct frame *frame, unsigned number, uint64_t value)
{
    frame->values[number] = value;
    frame->known |= 1U << number;
    frame->saved &= ~(1U << number);
}

static inline void frame_set_slot(struct frame *frame, unsigned number, uintptr_t slot)
{
    frame->values[number] = slot;
    frame->known |= 1U << number;
    frame->saved |= 1U << number;
}

static inline bool frame_knows(const struct frame *frame, uint64_t number)
{
    return number < REGISTER_COUNT && frame->known >> number & 1;
}

static inline bool frame_get(const struct frame *frame, struct memory *stack, uint64_t number,
                             uint64_t *value)
{
    if (!frame_knows(frame, number))
        return false;
    if (frame->saved >> number & 1)
        return memory_read(stack, frame->values[number], sizeof(*value), value);
    *value = frame->values[number];
    return true;
}

/* An address inside the instruction that the frame is at. */
static inline uintptr_t frame_address(const struct frame *frame)
{
    return frame->pc - !frame->interrupted;
}

/* The instruction before a return address. */
struct call {
    uintptr_t target;      /* 0 if it came from a register or the like */
    uintptr_t destination; /* the same, or where the PLT stub there leads */
};

/* Where code with no frame record may have left its return address. */
struct return_guess {
    uintptr_t pc;
    uintptr_t sp; /* the caller's */
    bool certain;
};

enum { MAX_RETURN_GUESSES = 3 };

/* Where in a ucontext_t the kernel saves a register. REGISTER_COUNT stands for the pc. */
size_t machine_context_offset(unsigned number);

/* The address to which a function started by makecontext returns. */
uintptr_t machine_coroutine_return(const ucontext_t *made);

/* If `pc` is in a signal's return trampoline, gives the address of its ucontext_t, else 0. */
uintptr_t machine_signal_context(struct memory *code, uintptr_t pc, uintptr_t sp);

bool machine_find_call(struct memory *code, uintptr_t return_address, struct call *call);

/* Fills in up to MAX_RETURN_GUESSES, likeliest first, and returns their number. */
size_t machine_guess_returns(struct address_space *space, const struct frame *frame,
                             struct return_guess *guesses);

/* If the frame is in a patched entry's padding or trampoline, gives the first instruction of the
 * function that it is about to enter, else 0. */
uintptr_t machine_skip_patch(struct memory *code, const struct frame *frame);

/* Go preempts by making its signal handler return into a call, and a sample that the handler held
 * back arrives at that call's first instruction. If it did, restores the preempted frame. */
bool machine_leave_preemption(struct address_space *space, struct frame *frame);

/* The least distance from the stack pointer up to the frame record in a function's body. */
size_t machine_frame_size(struct memory *code, uintptr_t function);

/* Whether the code from `function` to `pc` seems to use alloca or to realign the stack. */
bool machine_frame_may_grow(struct memory *code, uintptr_t function, uintptr_t pc);

#endif
