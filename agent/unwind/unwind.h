/* Walks a stack by .eh_frame, with no lock, allocation, errno or fault. */
#ifndef AGENT_UNWIND_UNWIND_H
#define AGENT_UNWIND_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "common/unwind/frame.h"

#include "common/durations.h"

/* The most stack that a walk itself uses. */
enum { UNWIND_STACK_NEED = 4096 };

/* A call that was timed, and so returns through a stub of return_stubs.h. */
struct timed_frame {
    uintptr_t return_word; /* where its return address lies, or 0 if that is not known */
    uintptr_t stub;
};

/* Addresses are leaf first, and each lies inside an instruction of its function. */
struct unwind_result {
    uintptr_t *addresses;
    size_t capacity;
    size_t depth;  /* at least 1 */
    bool whole;    /* it reached the entry point of the process, thread or coroutine */
    bool at_relay; /* some frame was about to jump to a stub */
    uintptr_t sp;  /* where it began */

    /* The outermost call of each timed function, from the inside out. */
    size_t timed_count;
    struct timed_frame timed[MOST_ENCLOSING_CALLS];
};

/* A thread as it was at some moment. */
struct thread_copy {
    uint64_t registers[REGISTER_PC + 1]; /* by their DWARF numbers */
    const char *stack;                   /* from the stack pointer up */
    size_t stack_size;
};

/* Host thread, once, before any walk. It may call libc. */
void unwind_init(void);

/* Signal handler: the interrupted thread's stack. */
void unwind_interrupted(const ucontext_t *context, struct unwind_result *result);

/* Hook: the calling thread's stack, with this function as its leaf. */
void unwind_here(struct unwind_result *result);

/* Hook, on any stack: the stack of the hook's caller. `registers` are by DWARF number, and need
 * hold only those that a callee keeps. The call pushed its return address at `pushed`. */
void unwind_caller(const uint64_t *registers, const uintptr_t *pushed,
                   struct unwind_result *result);

/* Sender: the stack of a thread that is blocked in the kernel, and may wake or end meanwhile. */
void unwind_blocked(uintptr_t pc, uintptr_t sp, struct unwind_result *result);

/* Sender: a stack that was copied. True if the walk came near the end of the copy. */
bool unwind_copied(const struct thread_copy *thread, struct unwind_result *result);

/* Any thread, after code was unmapped: forgets what was cached by address. */
void unwind_forget_code(void);

/* Host thread, around dlclose: keeps walks on other threads out of what is being unmapped. */
void unwind_begin_unload(void);
void unwind_end_unload(void);

/* In the child of a fork, before its first walk. */
void unwind_after_fork(void);

/* Sender: says where each module's code and .eh_frame_hdr lie, for a libc with no _dl_find_object.
 * unwind_forget_code forgets these too. */
void unwind_add_module(uintptr_t start, uintptr_t end, const void *eh_frame_hdr);

#endif
