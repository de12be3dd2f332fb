/* Finds a caller where call frame information cannot: in generated code, in the stubs of linkers
 * and start files, and in a blocked thread whose frame pointer the kernel does not tell.
 * Signal handler or sender. */
#include "agent/unwind/guess.h"

#include <elf.h>
#include <sys/auxv.h>

#include "agent/base/sys.h"
#include "agent/unwind/code_map.h"
#include "agent/unwind/trace.h"
#include "common/unwind/eh_frame.h"

enum {
    WORD = sizeof(uintptr_t),
    FRAME_RECORD_SIZE = 2 * WORD, /* the caller's frame pointer, then the return address */
    LONGEST_ENTRY_STUB = 96,
    LONGEST_STUB = 256,
    LARGEST_FRAME = 1 << 20,
    PUSHED_ARGUMENTS = 8 * WORD,
};

/* How well a return address fits the code that is said to return there. */
enum fit {
    FIT_NONE,
    FIT_OTHER_CALLEE, /* which may have made a tail call */
    FIT_POSSIBLE,
    FIT_SURE,
};

static uintptr_t coroutine_entry, program_entry, loader_entry;

void guess_init(void)
{
    static ucontext_t context;
    uintptr_t stack[32];
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = sizeof(stack);
    makecontext(&context, guess_init, 0);
    coroutine_entry = machine_coroutine_return(&context);
    context.uc_stack.ss_sp = NULL;

    const Elf64_Ehdr *loader = (const Elf64_Ehdr *)getauxval(AT_BASE);
    loader_entry = loader ? (uintptr_t)loader + loader->e_entry : 0;
    program_entry = getauxval(AT_ENTRY);
}

bool guess_is_coroutine_entry(uintptr_t pc)
{
    return pc == coroutine_entry;
}

bool guess_is_process_entry(uintptr_t pc)
{
    return pc - program_entry < LONGEST_ENTRY_STUB / 2 ||
           (loader_entry && pc - loader_entry < LONGEST_ENTRY_STUB);
}

uintptr_t guess_function(struct memory *code, uintptr_t address)
{
    uintptr_t header;
    struct fde fde;
    if (code_map_find(address, &header) && eh_frame_find(code, header, address, &fde))
        return fde.function;
    return 0;
}

/* The kernel and makecontext leave return addresses that follow no call. */
static bool is_planted(struct memory *code, uintptr_t return_address)
{
    return guess_is_coroutine_entry(return_address) ||
           machine_signal_context(code, return_address, WORD);
}

static enum fit fit_of(struct memory *code, uintptr_t return_address, uintptr_t pc)
{
    struct call call;
    if (!machine_find_call(code, return_address, &call))
        return is_planted(code, return_address) ? FIT_POSSIBLE : FIT_NONE;
    if (!call.target)
        return FIT_POSSIBLE;
    /* With the caller between its target and the pc, those two are different functions. */
    bool returns_between = return_address > call.target && return_address <= pc;
    if (pc - call.target < LONGEST_STUB && !returns_between)
        return FIT_SURE;
    if (pc - call.destination < LONGEST_STUB)
        return FIT_POSSIBLE;
    return guess_function(code, call.destination) ? FIT_OTHER_CALLEE : FIT_POSSIBLE;
}

static enum fit fit_frame_record(struct address_space *space, const struct frame *frame,
                                 uint64_t *fp, uintptr_t *return_address)
{
    uint64_t sp;
    if (!frame_get(frame, &space->stack, REGISTER_FP, fp) || *fp % WORD)
        return FIT_NONE;
    if (!frame_get(frame, &space->stack, REGISTER_SP, &sp))
        sp = frame->saved >> REGISTER_FP & 1 ? frame->values[REGISTER_FP] + WORD : *fp;
    if (*fp - sp > LARGEST_FRAME)
        return FIT_NONE;
    *return_address = strip_return_address(memory_peek(&space->stack, *fp + WORD, WORD));
    return fit_of(&space->code, *return_address, frame->pc);
}

static bool is_generated(struct memory *code, uintptr_t address)
{
    uintptr_t header;
    uint64_t byte;
    return !code_map_find(address, &header) && memory_read(code, address, 1, &byte);
}

/* Java's interpreter calls by pushing the address of a shared stub and jumping. */
static bool returns_to_interpreter(struct address_space *space, const struct frame *frame,
                                   uintptr_t fp, uintptr_t return_address)
{
    return return_address && is_generated(&space->code, frame->pc) &&
           memory_peek(&space->stack, fp, WORD) - fp - 1 < LARGEST_FRAME &&
           is_generated(&space->code, return_address);
}

static void return_to(struct frame *frame, uintptr_t pc, uint32_t still_known)
{
    frame->pc = pc;
    frame->interrupted = false;
    frame->known &= still_known & ~(1U << REGISTER_RETURN);
}

/* `fp` is that of a plausible frame record, or 0, and `recorded` the return address in it. */
__attribute__((noinline)) static enum guess
guess_by_trace(struct address_space *space, struct frame *frame, uintptr_t fp, uintptr_t recorded)
{
    struct frame caller;
    uint64_t sp;
    enum trace_outcome outcome = trace_to_return(space, frame, &caller);
    if (outcome == TRACE_LOST || !frame_get(&caller, &space->stack, REGISTER_SP, &sp))
        return GUESS_NONE;
    enum fit fit = fit_of(&space->code, caller.pc, frame->pc);
    bool sure = outcome == TRACE_EXACT || fit == FIT_SURE || (fp && caller.pc == recorded);
    bool passes_record = fp && fp + FRAME_RECORD_SIZE <= sp;
    if (fit == FIT_NONE || (!sure && (fit < FIT_POSSIBLE || passes_record)))
        return GUESS_NONE;
    bytes_copy(frame, &caller, sizeof caller);
    return sure ? GUESS_CALLER : GUESS_LIKELY;
}

enum guess guess_caller(struct address_space *space, struct frame *frame)
{
    uint64_t fp = 0;
    uintptr_t recorded = 0;
    enum fit best = fit_frame_record(space, frame, &fp, &recorded);
    bool follows_no_call = best == FIT_NONE && returns_to_interpreter(space, frame, fp, recorded);
    if (follows_no_call)
        best = FIT_POSSIBLE;

    /* A leaf often has no frame record of its own, and the one in view is then its caller's. */
    if (frame->interrupted || best < FIT_POSSIBLE) {
        enum guess traced = guess_by_trace(space, frame, best >= FIT_POSSIBLE ? fp : 0, recorded);
        if (traced != GUESS_NONE)
            return traced;
    }

    struct return_guess guesses[MAX_RETURN_GUESSES];
    const struct return_guess *chosen = NULL;
    size_t count = machine_guess_returns(space, frame, guesses);
    for (size_t i = 0; i < count; i++) {
        /* Most of these words are no address at all, and a probe that fails is slow. */
        uintptr_t header;
        if (!guesses[i].certain && best != FIT_NONE && !code_map_find(guesses[i].pc, &header))
            continue;
        enum fit fit = fit_of(&space->code, guesses[i].pc, frame->pc);
        if (guesses[i].certain ? fit != FIT_NONE : fit >= FIT_POSSIBLE && fit > best) {
            chosen = &guesses[i];
            best = fit;
        }
    }
    if (chosen) {
        return_to(frame, chosen->pc, KEPT_REGISTERS);
        frame_set(frame, REGISTER_SP, chosen->sp);
        return GUESS_CALLER;
    }
    if (best == FIT_NONE)
        return GUESS_NONE;
    return_to(frame, recorded, 0);
    frame_set_slot(frame, REGISTER_FP, fp);
    if (FRAME_RECORD_IS_ON_TOP)
        frame_set(frame, REGISTER_SP, fp + FRAME_RECORD_SIZE);
    if (follows_no_call)
        return GUESS_LIKELY;
    return best == FIT_OTHER_CALLEE ? GUESS_ANCESTOR : GUESS_CALLER;
}

bool fp_search_start(struct fp_search *search, struct address_space *space,
                     const struct frame *frame)
{
    uint64_t sp;
    if (!frame_get(frame, &space->stack, REGISTER_SP, &sp))
        return false;
    search->function = guess_function(&space->code, frame_address(frame));
    /* Starting above the local variables passes over the dead frames that they may still hold. */
    search->lowest = sp;
    search->round = FP_ROUND_AS_PROLOGUE;
    if (search->function) {
        search->lowest += machine_frame_size(&space->code, search->function);
        if (machine_frame_may_grow(&space->code, search->function, frame->pc))
            search->round = FP_ROUND_DIRECT_CALL;
    }
    search->next = search->lowest;
    return true;
}

static bool suits_round(const struct fp_search *search, struct memory *code, uintptr_t word,
                        bool *certain)
{
    uintptr_t header;
    struct call call = {0, 0};
    if (word < MEMORY_BLOCK || !code_map_find(word, &header) ||
        !(machine_find_call(code, word, &call) || is_planted(code, word)))
        return false;
    *certain = call.target && call.destination == search->function;
    if (search->round == FP_ROUND_DIRECT_CALL)
        return *certain;
    /* A call to another function fits only if that one jumped here. */
    return search->round == FP_ROUND_AS_PROLOGUE || !call.target;
}

uintptr_t fp_search_next(struct fp_search *search, struct address_space *space, bool *certain)
{
    while (search->round != FP_ROUND_OVER) {
        size_t reach = search->round == FP_ROUND_AS_PROLOGUE ? PUSHED_ARGUMENTS : LARGEST_FRAME;
        uintptr_t fp = search->next;
        uint64_t word;
        search->next += WORD;
        if (fp - search->lowest > reach || !memory_read(&space->stack, fp + WORD, WORD, &word)) {
            search->round++;
            search->next = search->lowest;
        } else if (suits_round(search, &space->code, strip_return_address(word), certain)) {
            return fp;
        }
    }
    return 0;
}
