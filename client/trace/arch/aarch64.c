/* arch.h on aarch64. A thread stops after the kernel has moved it back to a call that it will
 * restart, and a call that has ended has lost its first argument to the result. */
#include "client/trace/arch.h"

#ifdef __aarch64__
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum { INSTRUCTION_SIZE = 4, NUMBER_REGISTER = 8, STEP_REGISTER = 19, BRANCH_TYPE_BITS = 3 << 10 };

#define SVC UINT64_C(0xd4000001)
#define MOV_SIGRETURN_TO_X8 UINT64_C(0xd2801168)
#define UNKNOWN_ARGUMENT UINT64_MAX

/* What the kernel's frame has before the records of other state. */
struct frame_head {
    siginfo_t info;
    ucontext_t context;
};

const uint16_t arch_elf_machine = EM_AARCH64;
const size_t arch_red_zone = 0;
const int arch_vectors_regset = NT_FPREGSET;

void arch_init(void)
{
}

bool arch_is_by_system_call(struct memory *code, uintptr_t pc)
{
    return memory_peek(code, pc, INSTRUCTION_SIZE) == SVC ||
           memory_peek(code, pc - INSTRUCTION_SIZE, INSTRUCTION_SIZE) == SVC;
}

bool arch_leave_trampoline(struct address_space *space, struct frame *frame)
{
    uint64_t sp;
    if (memory_peek(&space->code, frame->pc, sizeof(uint64_t)) !=
            (SVC << 32 | MOV_SIGRETURN_TO_X8) ||
        !frame_get(frame, &space->stack, REGISTER_SP, &sp))
        return false;
    /* x0 to x30, sp and pc lie in a row. */
    uintptr_t slots = sp + offsetof(struct frame_head, context.uc_mcontext.regs);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        frame_set_slot(frame, number, slots + number * sizeof(uint64_t));
    frame->pc = memory_peek(&space->stack, slots + REGISTER_PC * sizeof sp, sizeof sp);
    frame->interrupted = true;
    return true;
}

uintptr_t registers_pc(const registers_t *registers)
{
    return registers->pc;
}

uintptr_t registers_sp(const registers_t *registers)
{
    return registers->sp;
}

uintptr_t registers_thread_pointer(const registers_t *registers, pid_t tid)
{
    (void)registers;
    uintptr_t pointer = 0;
    ptrace(PTRACE_GETREGSET, tid, (long)NT_ARM_TLS, &(struct iovec){&pointer, sizeof pointer});
    return pointer;
}

void registers_to_frame(const registers_t *registers, struct frame *frame)
{
    *frame = (struct frame){.pc = registers->pc, .interrupted = true};
    for (unsigned number = 0; number < REGISTER_SP; number++)
        frame_set(frame, number, registers->regs[number]);
    frame_set(frame, REGISTER_SP, registers->sp);
}

struct system_call registers_traced_call(const registers_t *registers)
{
    struct system_call call = {.number = (long)registers->regs[NUMBER_REGISTER],
                               .result = (long)registers->regs[0]};
    memcpy(call.arguments, registers->regs, sizeof call.arguments);
    return call;
}

struct system_call registers_interrupted_call(const registers_t *registers, struct memory *code,
                                              const struct system_call *seen)
{
    struct system_call call = registers_traced_call(registers);
    call.was_waiting = memory_peek(code, registers->pc, INSTRUCTION_SIZE) == SVC;
    if (!arch_is_by_system_call(code, registers->pc))
        call.number = NO_SYSTEM_CALL;
    bool is_same = seen->number == call.number &&
                   !memcmp(seen->arguments + 1, call.arguments + 1, 5 * sizeof *call.arguments);
    if (!call.was_waiting)
        call.arguments[0] = is_same ? seen->arguments[0] : UNKNOWN_ARGUMENT;
    return call;
}

void registers_repeat_call(registers_t *registers, const struct system_call *call)
{
    if (call->was_waiting || call->arguments[0] == UNKNOWN_ARGUMENT)
        return;
    registers->regs[0] = call->arguments[0];
    registers->pc -= INSTRUCTION_SIZE;
}

void registers_set_result(registers_t *registers, long result)
{
    registers->regs[0] = (uint64_t)result;
}

void registers_enter_script(registers_t *registers, uintptr_t stub, uintptr_t step, uintptr_t sp)
{
    registers->pc = stub;
    registers->regs[STEP_REGISTER] = step;
    registers->sp = sp;
    registers->pstate &= ~(uint64_t)BRANCH_TYPE_BITS;
}

uintptr_t registers_script_step(const registers_t *registers)
{
    return registers->regs[STEP_REGISTER];
}

/* A system call discards them, so they are live only in a thread that is computing with them. */
static bool has_scalable_vectors(pid_t tid)
{
    enum { HOLDS_SVE = 1 };
    struct {
        uint32_t size, max_size;
        uint16_t length, max_length, flags, unused;
    } header = {0};
    ptrace(PTRACE_GETREGSET, tid, (long)NT_ARM_SVE, &(struct iovec){&header, sizeof header});
    return header.flags & HOLDS_SVE;
}

bool signal_frame_build(struct signal_frame *frame, uintptr_t address, pid_t tid,
                        const registers_t *registers, const struct buffer *vectors,
                        struct memory *code)
{
    (void)address;
    struct user_fpsimd_struct saved;
    if (vectors->size < sizeof saved ||
        (!arch_is_by_system_call(code, registers->pc) && has_scalable_vectors(tid)))
        return false;
    memcpy(&saved, vectors->data, sizeof saved);
    struct fpsimd_context record = {
        .head = {FPSIMD_MAGIC, sizeof record}, .fpsr = saved.fpsr, .fpcr = saved.fpcr};
    memcpy(record.vregs, saved.vregs, sizeof record.vregs);

    struct frame_head head = {.context.uc_stack.ss_flags = KEEP_ALTERNATE_STACK};
    mcontext_t *machine = &head.context.uc_mcontext;
    memcpy(machine->regs, registers->regs, sizeof machine->regs);
    machine->sp = registers->sp;
    machine->pc = registers->pc;
    machine->pstate = registers->pstate;
    memcpy(machine->__reserved, &record, sizeof record);

    frame->signal_mask = offsetof(struct frame_head, context.uc_sigmask);
    frame->result = offsetof(struct frame_head, context.uc_mcontext.regs);
    buffer_append(&frame->bytes, &head, sizeof head);
    return !frame->bytes.failed;
}
#endif
