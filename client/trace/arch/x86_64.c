/* arch.h on x86-64. A thread stops before the kernel has decided whether to restart its call. */
#include "client/trace/arch.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

/* The kernel's results for a call that is to be restarted. */
enum {
    RESTART_IF_ASKED = -512,
    RESTART_UNLESS_HANDLED = -514,
    RESTART_WITH_TIME_LEFT = -516, /* through restart_syscall */
};

enum { SYSCALL = 0x050f, SYSCALL_SIZE = 2, MOV_TO_EAX = 0xb8, MOV_SIZE = 5 };
enum { DIRECTION_FLAG = 1 << 10 };

/* The XSAVE area, and the kernel's flags for a context that has one and a stack segment. */
enum { SOFTWARE_BYTES = 464, XSAVE_HEADER = 512, XSAVE_BASE_SIZE = 576, CONTEXT_FLAGS = 7 };
enum { XSAVE_LEAF = 0xd, FIRST_EXTENDED_FEATURE = 2, FEATURE_COUNT = 64, X87_AND_SSE = 3 };

const uint16_t arch_elf_machine = EM_X86_64;
const size_t arch_red_zone = 128;
const int arch_vectors_regset = NT_X86_XSTATE;

static uint32_t feature_ends[FEATURE_COUNT];

void arch_init(void)
{
    unsigned low = 0, high = 0, size = 0, offset = 0, unused;
    __get_cpuid_count(XSAVE_LEAF, 0, &low, &unused, &unused, &high);
    for (unsigned feature = FIRST_EXTENDED_FEATURE; feature < FEATURE_COUNT; feature++)
        if (((uint64_t)high << 32 | low) >> feature & 1 &&
            __get_cpuid_count(XSAVE_LEAF, feature, &size, &offset, &unused, &unused))
            feature_ends[feature] = offset + size;
}

bool arch_is_by_system_call(struct memory *code, uintptr_t pc)
{
    return memory_peek(code, pc, SYSCALL_SIZE) == SYSCALL ||
           memory_peek(code, pc - SYSCALL_SIZE, SYSCALL_SIZE) == SYSCALL;
}

/* glibc's has rules. */
bool arch_leave_trampoline(struct address_space *space, struct frame *frame)
{
    (void)space, (void)frame;
    return false;
}

uintptr_t registers_pc(const registers_t *registers)
{
    return registers->rip;
}

uintptr_t registers_sp(const registers_t *registers)
{
    return registers->rsp;
}

uintptr_t registers_thread_pointer(const registers_t *registers, pid_t tid)
{
    (void)tid;
    return registers->fs_base;
}

void registers_to_frame(const registers_t *r, struct frame *frame)
{
    const uint64_t by_number[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                  r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                  r->r12, r->r13, r->r14, r->r15, r->rip};
    *frame = (struct frame){.pc = r->rip, .interrupted = true};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        frame_set(frame, number, by_number[number]);
}

static bool is_restarted(const registers_t *registers)
{
    long result = (long)registers->rax;
    return (long)registers->orig_rax >= 0 && result <= RESTART_IF_ASKED &&
           result >= RESTART_WITH_TIME_LEFT;
}

struct system_call registers_traced_call(const registers_t *r)
{
    return (struct system_call){(long)r->orig_rax,
                                {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9},
                                (long)r->rax,
                                is_restarted(r)};
}

struct system_call registers_interrupted_call(const registers_t *registers, struct memory *code,
                                              const struct system_call *seen)
{
    (void)code, (void)seen;
    return registers_traced_call(registers);
}

void registers_repeat_call(registers_t *registers, const struct system_call *call)
{
    if (!call->was_waiting || call->result == RESTART_WITH_TIME_LEFT)
        registers_set_result(registers, RESTART_UNLESS_HANDLED);
}

void registers_set_result(registers_t *registers, long result)
{
    registers->rax = (uint64_t)result;
}

void registers_enter_script(registers_t *registers, uintptr_t stub, uintptr_t step, uintptr_t sp)
{
    registers->rip = stub;
    registers->rbx = step;
    registers->rsp = sp;
    registers->orig_rax = (uint64_t)NO_SYSTEM_CALL;
    registers->eflags &= ~(uint64_t)DIRECTION_FLAG;
}

uintptr_t registers_script_step(const registers_t *registers)
{
    return registers->rbx;
}

/* rt_sigreturn forgets what restart_syscall would need, so the first call is made again. glibc
 * loads its number just before it. */
static void rewind_call(registers_t *registers, struct memory *code)
{
    registers->rip -= SYSCALL_SIZE;
    registers->rax = registers->orig_rax;
    uint64_t before = memory_peek(code, registers->rip - MOV_SIZE, MOV_SIZE);
    if (registers->rax == SYS_restart_syscall && (uint8_t)before == MOV_TO_EAX)
        registers->rax = before >> 8;
}

static void store_general(greg_t *slots, const registers_t *r)
{
    const uint64_t in_order[] = {r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13,
                                 r->r14, r->r15, r->rdi, r->rsi, r->rbp, r->rbx,
                                 r->rdx, r->rax, r->rcx, r->rsp, r->rip, r->eflags};
    memcpy(slots + REG_R8, in_order, sizeof in_order);
    slots[REG_CSGSFS] = (greg_t)(r->cs | r->ss << 48);
}

/* The kernel refuses an area that is longer than the thread's own, as ptrace's may be. */
static bool add_vectors(struct buffer *bytes, const struct buffer *vectors)
{
    struct _fpx_sw_bytes layout = {.magic1 = FP_XSTATE_MAGIC1, .xstate_size = XSAVE_BASE_SIZE};
    if (vectors->size < XSAVE_BASE_SIZE)
        return false;
    memcpy(&layout.xstate_bv, vectors->data + XSAVE_HEADER, sizeof layout.xstate_bv);
    layout.xstate_bv |= X87_AND_SSE;
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++)
        if (layout.xstate_bv >> feature & 1 && feature_ends[feature] > layout.xstate_size)
            layout.xstate_size = feature_ends[feature];
    if (layout.xstate_size > vectors->size)
        return false;

    const uint32_t end_mark = FP_XSTATE_MAGIC2;
    layout.extended_size = layout.xstate_size + sizeof end_mark;
    buffer_append(bytes, vectors->data, SOFTWARE_BYTES);
    buffer_append(bytes, &layout, sizeof layout);
    buffer_append(bytes, vectors->data + XSAVE_HEADER, layout.xstate_size - XSAVE_HEADER);
    buffer_append(bytes, &end_mark, sizeof end_mark);
    return !bytes->failed;
}

bool signal_frame_build(struct signal_frame *frame, uintptr_t address, pid_t tid,
                        const registers_t *registers, const struct buffer *vectors,
                        struct memory *code)
{
    (void)tid;
    registers_t resumed = *registers;
    if (is_restarted(registers))
        rewind_call(&resumed, code);

    /* The kernel's context ends with the first word of the mask. */
    frame->signal_mask = offsetof(ucontext_t, uc_sigmask);
    frame->result = offsetof(ucontext_t, uc_mcontext.gregs[REG_RAX]);
    size_t size = (frame->signal_mask + sizeof(uint64_t) + SIGNAL_FRAME_ALIGNMENT - 1) &
                  -(size_t)SIGNAL_FRAME_ALIGNMENT;
    ucontext_t context = {.uc_flags = CONTEXT_FLAGS,
                          .uc_stack.ss_flags = KEEP_ALTERNATE_STACK,
                          .uc_mcontext.fpregs = (fpregset_t)(address + size)};
    store_general(context.uc_mcontext.gregs, &resumed);
    buffer_append(&frame->bytes, &context, size);
    return add_vectors(&frame->bytes, vectors);
}
#endif
