/* What the unwinder needs to know of aarch64 instructions. Signal handler or sender. */
#include <signal.h>

#include "agent/unwind/frame.h"

enum { INSTRUCTION_SIZE = 4 };

size_t machine_context_offset(unsigned number)
{
    /* x0 to x30, sp and pc lie in a row. */
    return offsetof(ucontext_t, uc_mcontext.regs) + number * sizeof(uint64_t);
}

uintptr_t machine_coroutine_return(const ucontext_t *made)
{
    return made->uc_mcontext.regs[REGISTER_RETURN];
}

uintptr_t machine_signal_context(struct memory *code, uintptr_t pc, uintptr_t sp)
{
    /* mov x8, #SYS_rt_sigreturn; svc #0 */
    pc -= memory_peek(code, pc, INSTRUCTION_SIZE) == 0xd4000001 ? INSTRUCTION_SIZE : 0;
    return memory_peek(code, pc, 8) == 0xd4000001d2801168 ? sp + sizeof(siginfo_t) : 0;
}

/* A PLT stub loads its destination: adrp x16, page; ldr x17, [x16, offset] */
static uintptr_t follow_stub(struct memory *code, uintptr_t pc)
{
    uintptr_t at = memory_peek(code, pc, INSTRUCTION_SIZE) == 0xd503245f ? pc + 4 : pc; /* bti c */
    uint64_t adrp = memory_peek(code, at, INSTRUCTION_SIZE);
    uint64_t ldr = memory_peek(code, at + INSTRUCTION_SIZE, INSTRUCTION_SIZE);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return pc;
    int64_t pages = (int64_t)(adrp >> 5 << 45 | (adrp >> 29 & 3) << 43) >> 43;
    uintptr_t slot = (at & ~(uintptr_t)0xfff) + ((uintptr_t)pages << 12) + (ldr >> 10 & 0xfff) * 8;
    return memory_peek(code, slot, sizeof(uintptr_t));
}

bool machine_find_call(struct memory *code, uintptr_t return_address, struct call *call)
{
    uintptr_t pc = return_address - INSTRUCTION_SIZE;
    uint64_t instruction = pc % INSTRUCTION_SIZE ? 0 : memory_peek(code, pc, INSTRUCTION_SIZE);
    call->target = call->destination = 0;
    if ((instruction & 0xfc000000) == 0x94000000) { /* bl */
        call->target = pc + (uintptr_t)((int64_t)(instruction << 38) >> 36);
        call->destination = follow_stub(code, call->target);
        return true;
    }
    return (instruction & 0xfefff000) == 0xd63f0000; /* blr, with or without authentication */
}

/* Whether the code is about to return, or is in a PLT stub, which ends with br x17. */
static bool link_is_current(struct memory *code, uintptr_t pc)
{
    enum { LONGEST_STUB = 6 };
    if (memory_peek(code, pc, INSTRUCTION_SIZE) == 0xd65f03c0)
        return true;
    for (uintptr_t at = pc; at < pc + LONGEST_STUB * INSTRUCTION_SIZE; at += INSTRUCTION_SIZE)
        if (memory_peek(code, at, INSTRUCTION_SIZE) == 0xd61f0220)
            return true;
    return false;
}

size_t machine_guess_returns(struct address_space *space, const struct frame *frame,
                             struct return_guess *guesses)
{
    uint64_t link, sp;
    if (!frame->interrupted || !frame_get(frame, &space->stack, REGISTER_RETURN, &link) ||
        !frame_get(frame, &space->stack, REGISTER_SP, &sp))
        return 0;
    bool certain = link_is_current(&space->code, frame->pc);
    guesses[0] = (struct return_guess){strip_return_address(link), sp, certain};
    return 1;
}

/* gcc puts the frame record at the bottom of a frame. */
size_t machine_frame_size(struct memory *code, uintptr_t function)
{
    (void)code;
    (void)function;
    return 0;
}

bool machine_frame_may_grow(struct memory *code, uintptr_t function, uintptr_t pc)
{
    (void)code;
    (void)function;
    (void)pc;
    return true; /* or its call frame information would not use the frame pointer */
}

bool machine_leave_preemption(struct address_space *space, struct frame *frame)
{
    /* After two that store x30: sub sp, sp, #496; stur x29, [sp, #-8]; sub x29, sp, #8;
     * stp x0, x1, [sp, #8] */
    uint64_t sp, preempted;
    if (!frame->interrupted || memory_peek(&space->code, frame->pc + 8, 8) != 0xf81f83fdd107c3ff ||
        memory_peek(&space->code, frame->pc + 16, 8) != 0xa90087e0d10023fd ||
        !frame_get(frame, &space->stack, REGISTER_SP, &sp) ||
        !frame_get(frame, &space->stack, REGISTER_RETURN, &preempted))
        return false;
    frame->pc = preempted;
    frame_set_slot(frame, REGISTER_RETURN, sp);
    frame_set(frame, REGISTER_SP, sp + 16);
    return true;
}
