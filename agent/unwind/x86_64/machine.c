/* What the unwinder needs to know of x86-64 instructions. Signal handler or sender.
 * Instructions are compared as little-endian numbers, so their bytes read backwards here. */
#include "agent/unwind/frame.h"
#include "agent/unwind/stub_map.h"

#define ENDBR64 UINT32_C(0xfa1e0ff3)

enum { CALL_SIZE = 5, ENDBR64_SIZE = 4 };

enum {
    CALL = 0xe8,
    JUMP_THROUGH_RIP = 0x25ff,
    PUSH_RBP = 0x55,
    RET = 0xc3,
    CALL_THROUGH_RIP = 0x15ff,
    PUSH_THROUGH_RIP = 0x35ff,
    MOV_RSP_TO_RBP = 0xe58948,
    SUB_BYTE_FROM_RSP = 0xec8348,
    SUB_WORD_FROM_RSP = 0xec8148,
    ADD_BYTE_TO_RSP = 0xc48348,
    ADD_WORD_TO_RSP = 0xc48148,
    BND_PREFIX = 0xf2,
};

/* call *%rcx; add $8, %rsp; ret */
#define PYTHON_CALL_AND_RETURN UINT64_C(0xc308c48348d1ff)

size_t machine_context_offset(unsigned number)
{
    static const uint8_t places[REGISTER_COUNT + 1] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP, REG_RIP,
    };
    return offsetof(ucontext_t, uc_mcontext.gregs) + places[number] * sizeof(greg_t);
}

uintptr_t machine_coroutine_return(const ucontext_t *made)
{
    return *(const uintptr_t *)made->uc_mcontext.gregs[REG_RSP];
}

uintptr_t machine_signal_context(struct memory *code, uintptr_t pc, uintptr_t sp)
{
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    pc -= memory_peek(code, pc, 2) == 0x050f ? 7 : 0;
    bool returns = memory_peek(code, pc, 7) == 0x0fc0c748 && memory_peek(code, pc + 7, 2) == 0x050f;
    return returns ? sp : 0;
}

/* The address given by the 32-bit displacement that ends at `end`. */
static uintptr_t relative(struct memory *code, uintptr_t end)
{
    return end + (uintptr_t)(int32_t)memory_peek(code, end - 4, 4);
}

static uintptr_t skip_endbr(struct memory *code, uintptr_t pc)
{
    return memory_peek(code, pc, ENDBR64_SIZE) == ENDBR64 ? pc + ENDBR64_SIZE : pc;
}

/* The GOT slot through which a PLT stub at `pc` jumps, or 0. */
static uintptr_t stub_slot(struct memory *code, uintptr_t pc)
{
    pc = skip_endbr(code, pc);
    if (memory_peek(code, pc, 2) == 0xbb41) /* mold starts with mov $index, %r11d */
        pc += 6;
    pc += memory_peek(code, pc, 1) == BND_PREFIX;
    return memory_peek(code, pc, 2) == JUMP_THROUGH_RIP ? relative(code, pc + 6) : 0;
}

/* The length of an indirect call that begins with these bytes, or 0. */
static unsigned indirect_call_length(uint64_t bytes)
{
    unsigned mode = bytes >> 14 & 3, base = bytes >> 8 & 7, length = 2;
    if ((bytes & 0x38ff) != 0x10ff)
        return 0;
    if (mode == 3)
        return length;
    if (base == 4) {
        length++;
        base = bytes >> 16 & 7;
    }
    if (mode == 1)
        return length + 1;
    return mode == 2 || base == 5 ? length + 4 : length;
}

static bool follows_indirect_call(struct memory *code, uintptr_t return_address)
{
    for (unsigned length = 2; length <= 7; length++)
        if (indirect_call_length(memory_peek(code, return_address - length, 3)) == length)
            return true;
    return false;
}

bool machine_find_call(struct memory *code, uintptr_t return_address, struct call *call)
{
    uint64_t byte;
    call->target = call->destination = 0;
    if (!memory_read(code, return_address - 1, 1, &byte))
        return false;
    if (memory_peek(code, return_address - 6, 2) == CALL_THROUGH_RIP) {
        call->target = call->destination = memory_peek(code, relative(code, return_address), 8);
        return true;
    }
    if (memory_peek(code, return_address - CALL_SIZE, 1) == CALL) {
        uintptr_t target = relative(code, return_address), called = stub_map_original(target);
        target = called ? called : target;
        if (memory_read(code, target, 1, &byte)) {
            uintptr_t slot = stub_slot(code, target);
            call->target = target;
            call->destination = slot ? memory_peek(code, slot, 8) : target;
            return true;
        }
    }
    return follows_indirect_call(code, return_address);
}

/* The ends of Java's methods, and of Python's trampolines, which make no frame record. */
static int words_pushed_by_runtime(struct memory *code, uintptr_t pc)
{
    enum { PROBE_STACK = 0x248489, JAVA_MOV_RSP_TO_RBP = 0xec8b48, POP_RBP = 0x5d };
    enum { POLL_AT_RETURN = 0xa73b49, JUMP_IF_ABOVE = 0x870f };
    uint64_t next = memory_peek(code, pc, 8), three = next & 0xffffff;
    if (next << 8 == PYTHON_CALL_AND_RETURN << 8)
        return 1;
    if (three == JAVA_MOV_RSP_TO_RBP && memory_peek(code, pc - 1, 1) == PUSH_RBP)
        return 1;
    bool is_before_frame = (three == PROBE_STACK && next >> 56 == PUSH_RBP) ||
                           (uint32_t)next == (JAVA_MOV_RSP_TO_RBP * 0x100U | PUSH_RBP) ||
                           ((uint32_t)next == (8 << 24 | SUB_BYTE_FROM_RSP) &&
                            memory_peek(code, pc + 4, 7) == PYTHON_CALL_AND_RETURN);
    bool is_after_frame = (three == POLL_AT_RETURN && memory_peek(code, pc - 1, 1) == POP_RBP) ||
                          ((uint16_t)next == JUMP_IF_ABOVE &&
                           memory_peek(code, pc - 8, 4) == (POLL_AT_RETURN * 0x100U | POP_RBP));
    return is_before_frame || is_after_frame ? 0 : -1;
}

static bool pops_one_and_returns(struct memory *code, uintptr_t pc)
{
    return memory_peek(code, pc, 5) == ((uint64_t)RET << 32 | 8 << 24 | ADD_BYTE_TO_RSP);
}

/* How many words lie on top of the return address, if the next instructions show it; else -1. */
static int words_pushed(struct memory *code, uintptr_t pc)
{
    uint64_t next = memory_peek(code, pc, 5);
    if (stub_slot(code, pc) && memory_peek(code, pc - 6, 2) == PUSH_THROUGH_RIP)
        return 2; /* the PLT's head, on its way to bind a symbol */
    if ((uint32_t)next == ENDBR64 || (uint8_t)next == RET ||
        (uint32_t)next == (MOV_RSP_TO_RBP * 0x100U | PUSH_RBP) || stub_slot(code, pc))
        return 0;
    if ((next & 0xffffff) == MOV_RSP_TO_RBP && memory_peek(code, pc - 1, 1) == PUSH_RBP)
        return 1;
    return pops_one_and_returns(code, pc) ? 1 : words_pushed_by_runtime(code, pc);
}

size_t machine_guess_returns(struct address_space *space, const struct frame *frame,
                             struct return_guess *guesses)
{
    uint64_t sp;
    size_t count = 0;
    if (!frame_get(frame, &space->stack, REGISTER_SP, &sp))
        return 0;
    int certain = pops_one_and_returns(&space->code, frame->pc) ? 1 : -1;
    if (frame->interrupted)
        certain = words_pushed(&space->code, frame->pc);
    for (int word = 0; word < MAX_RETURN_GUESSES; word++, sp += sizeof(sp))
        if (certain < 0 || word == certain)
            guesses[count++] = (struct return_guess){memory_peek(&space->stack, sp, sizeof(sp)),
                                                     sp + sizeof(sp), word == certain};
    return count;
}

/* Adds what one instruction of a prologue takes from the stack. Returns its length, or 0 for an
 * instruction that is no part of a prologue. */
static unsigned read_prologue(uint64_t bytes, size_t *size)
{
    unsigned prefix = (uint8_t)bytes == 0x41, opcode = bytes & 0xffffff;
    if ((bytes >> (8 * prefix) & 0xf8) == 0x50) {
        *size += sizeof(uintptr_t);
        return prefix + 1;
    }
    bool adds = opcode == ADD_BYTE_TO_RSP || opcode == ADD_WORD_TO_RSP;
    bool wide = opcode == SUB_WORD_FROM_RSP || opcode == ADD_WORD_TO_RSP;
    if (adds || wide || opcode == SUB_BYTE_FROM_RSP) {
        int64_t amount = wide ? (int32_t)(bytes >> 24) : (int8_t)(bytes >> 24);
        amount = adds ? -amount : amount;
        *size += amount > 0 ? (size_t)amount : 0;
        return amount <= 0 ? 0 : wide ? 7 : 4;
    }
    /* Moves between registers get scheduled among the pushes, and so do stack probes. */
    if ((bytes & 0xc0fff0) == 0xc08940)
        return 3;
    if ((bytes & 0xc0ff) == 0xc089 || (bytes & 0xc0ff) == 0xc031)
        return 2;
    return (bytes & 0xffffffffff) == 0x240c8348 ? 5 : 0;
}

size_t machine_frame_size(struct memory *code, uintptr_t function)
{
    enum { LONGEST_LEAD_IN = 32, LONGEST_PROLOGUE = 128 };
    uintptr_t pc = function;
    size_t size = 0;
    while (memory_peek(code, pc, 3) != MOV_RSP_TO_RBP)
        if (++pc > function + LONGEST_LEAD_IN)
            return 0;
    for (unsigned length = 1; length && pc < function + LONGEST_PROLOGUE; pc += length)
        length = read_prologue(memory_peek(code, pc, 8), &size);
    return size;
}

bool machine_frame_may_grow(struct memory *code, uintptr_t function, uintptr_t pc)
{
    enum { LONGEST_SEARCH = 8192, SUB_FROM_RSP = 0xc42948, MOV_TO_RSP = 0xc48948 };
    enum { ANY_SOURCE_REGISTER = 0xc7fffb, AND_BYTE_WITH_RSP = 0xe48348 };
    for (uintptr_t at = function; at < pc && at < function + LONGEST_SEARCH; at++) {
        uint64_t bytes = memory_peek(code, at, 3), form = bytes & ANY_SOURCE_REGISTER;
        if (form == SUB_FROM_RSP || form == MOV_TO_RSP || bytes == AND_BYTE_WITH_RSP)
            return true;
    }
    return false;
}

bool machine_leave_preemption(struct address_space *space, struct frame *frame)
{
    /* push %rbp; mov %rsp, %rbp; pushf */
    const uint64_t prologue = UINT64_C(0x9c) << 32 | MOV_RSP_TO_RBP * 0x100U | PUSH_RBP;
    uint64_t sp, preempted;
    if (!frame->interrupted || memory_peek(&space->code, frame->pc, 5) != prologue ||
        !frame_get(frame, &space->stack, REGISTER_SP, &sp) ||
        !memory_read(&space->stack, sp, sizeof preempted, &preempted))
        return false;
    frame->pc = preempted;
    frame_set(frame, REGISTER_SP, sp + sizeof preempted);
    return true;
}
