/* What a tracer must know of a CPU's registers and conventions. Each CPU has a file in arch/. */
#ifndef CLIENT_TRACE_ARCH_H
#define CLIENT_TRACE_ARCH_H

#include <sys/types.h>
#include <sys/user.h>

#include "common/unwind/frame.h"
#include "lib/base/buffer.h"

typedef struct user_regs_struct registers_t;

enum { NO_SYSTEM_CALL = -1 };

struct system_call {
    long number;
    uint64_t arguments[6];
    long result;
    bool was_waiting; /* it has no result, and is made again when the thread goes on */
};

/* A frame for rt_sigreturn. The two numbers are offsets in `bytes`. */
struct signal_frame {
    struct buffer bytes;
    size_t signal_mask;
    size_t result; /* of the system call that it returns from */
};

enum { SIGNAL_FRAME_ALIGNMENT = 64 };

extern const uint16_t arch_elf_machine;
extern const size_t arch_red_zone;    /* bytes in use below the stack pointer */
extern const int arch_vectors_regset; /* for PTRACE_GETREGSET */

/* Before any thread is stopped, since it may be slow. */
void arch_init(void);

/* Whether the instruction at `pc`, or the one before it, is a system call. */
bool arch_is_by_system_call(struct memory *code, uintptr_t pc);

/* Steps out of a signal's return trampoline that has no unwind rules. False if it is none. */
bool arch_leave_trampoline(struct address_space *space, struct frame *frame);

uintptr_t registers_pc(const registers_t *registers);
uintptr_t registers_sp(const registers_t *registers);
uintptr_t registers_thread_pointer(const registers_t *registers, pid_t tid);
void registers_to_frame(const registers_t *registers, struct frame *frame);

/* The call that PTRACE_INTERRUPT found the thread in. `seen` is what /proc showed just before, for
 * a CPU on which the result has replaced an argument. */
struct system_call registers_interrupted_call(const registers_t *registers, struct memory *code,
                                              const struct system_call *seen);

/* Has that call made again from its start, unless a signal's handler runs first. */
void registers_repeat_call(registers_t *registers, const struct system_call *call);

/* At a system call stop. The arguments hold at its entry, and the result at its exit. */
struct system_call registers_traced_call(const registers_t *registers);
void registers_set_result(registers_t *registers, long result);

void registers_enter_script(registers_t *registers, uintptr_t stub, uintptr_t step, uintptr_t sp);
uintptr_t registers_script_step(const registers_t *registers);

/* Fills in an empty frame for `address`, whose size does not depend on that. False if the thread
 * has state that the frame could not bring back. */
bool signal_frame_build(struct signal_frame *frame, uintptr_t address, pid_t tid,
                        const registers_t *registers, const struct buffer *vectors,
                        struct memory *code);

/* As sigaltstack's flags these are refused, so rt_sigreturn leaves the alternate stack alone. */
#define KEEP_ALTERNATE_STACK (SS_ONSTACK | SS_DISABLE)

#endif
