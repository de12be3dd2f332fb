/* What each CPU's machine.c tells the unwinder about a frame's code. Signal handler or sender. */
#ifndef AGENT_UNWIND_FRAME_H
#define AGENT_UNWIND_FRAME_H

#include <ucontext.h>

#include "agent/unwind/memory.h"
#include "common/unwind/frame.h"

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

/* Go preempts by making its signal handler return into a call, and a sample that the handler held
 * back arrives at that call's first instruction. If it did, restores the preempted frame. */
bool machine_leave_preemption(struct address_space *space, struct frame *frame);

/* The least distance from the stack pointer up to the frame record in a function's body. */
size_t machine_frame_size(struct memory *code, uintptr_t function);

/* Whether the code from `function` to `pc` seems to use alloca or to realign the stack. */
bool machine_frame_may_grow(struct memory *code, uintptr_t function, uintptr_t pc);

#endif
