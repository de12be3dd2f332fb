/* Walks a stack, frame by frame. Signal handler or sender. */
#include "agent/unwind/unwind.h"

#include <signal.h>
#include <sys/auxv.h>

#include "agent/base/sys.h"
#include "agent/unwind/code_map.h"
#include "agent/unwind/guess.h"
#include "agent/unwind/loader.h"
#include "agent/unwind/return_stubs.h"
#include "agent/unwind/rule_cache.h"
#include "agent/unwind/stub_map.h"
#include "common/code/survey.h"

enum { MAX_TRIAL_STEPS = 4096 };

struct walk {
    struct address_space space;
    uint32_t generation;
    bool holds_code_map;
    bool skipped_frames;
    bool at_relay;
    bool doubts;       /* some step may have been wrong */
    uintptr_t address; /* what to report for the frame last stepped from */
};

/* An address in each of the executable and libc, which are never unloaded. */
static uintptr_t permanent_code[2];

void unwind_init(void)
{
    permanent_code[0] = getauxval(AT_ENTRY);
    permanent_code[1] = (uintptr_t)getauxval;
    loader_init();
    memory_init();
    guess_init();
}

static bool load_context(struct frame *frame, struct memory *stack, uintptr_t context)
{
    uint64_t pc;
    if (!memory_read(stack, context + machine_context_offset(REGISTER_COUNT), sizeof(pc), &pc))
        return false;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        frame_set_slot(frame, number, context + machine_context_offset(number));
    frame->pc = pc;
    frame->interrupted = true;
    return true;
}

static bool leave_signal_frame(struct walk *walk, struct frame *frame)
{
    uint64_t sp;
    uintptr_t pc = frame->pc;
    if (!frame_get(frame, &walk->space.stack, REGISTER_SP, &sp))
        return false;
    uintptr_t context = machine_signal_context(&walk->space.code, pc, sp);
    if (!context || !load_context(frame, &walk->space.stack, context))
        return false;
    walk->address = pc;
    return true;
}

/* A search of the tables visits a dozen blocks, so the sender copies none that cannot go away. */
static struct memory *window_on_tables(struct walk *walk, uintptr_t header)
{
    static struct memory in_place;
    for (size_t i = 0; walk->space.code.copy && i < LENGTH_OF(permanent_code); i++) {
        uintptr_t permanent;
        if (code_map_find(permanent_code[i], &permanent) && permanent == header) {
            memory_open(&in_place, NULL);
            return &in_place;
        }
    }
    return &walk->space.code;
}

/* Works a rule out, and caches it. A row with no short form is stepped at once: then the result is
 * false, and `step` says how that went. Kept apart so that only a miss needs its stack. */
__attribute__((noinline)) static bool learn_rule(struct walk *walk, struct frame *frame,
                                                 const struct rule_key *key, struct rule *rule,
                                                 enum step *step)
{
    uintptr_t header;
    struct fde fde;
    struct cfi_row row;
    rule->kind = RULE_NO_CFI;
    rule->size = 1;
    if (!code_map_find(key->address, &header))
        return true; /* not cached, since a module may yet be loaded there */
    bool has_row = eh_frame_find(window_on_tables(walk, header), header, key->address, &fde) &&
                   cfi_find_row(&fde, key->address, &row);
    if (has_row && !rule_from_row(&row, rule)) {
        bool left = row.is_signal_frame && leave_signal_frame(walk, frame);
        *step = left ? STEP_DONE : cfi_step(&row, &walk->space, frame);
        return false;
    }
    rule_cache_store(key, has_row ? row.start : key->address, rule);
    return true;
}

static enum step step_by_guess(struct walk *walk, struct frame *frame)
{
    if (guess_is_process_entry(frame->pc))
        return STEP_OUTERMOST;
    if (leave_signal_frame(walk, frame))
        return STEP_DONE;
    if (!walk->space.code.copy && !walk->holds_code_map) {
        walk->holds_code_map = code_map_hold();
        if (!walk->holds_code_map)
            return STEP_FAILED;
    }
    enum guess guess = guess_caller(&walk->space, frame);
    walk->skipped_frames |= guess == GUESS_ANCESTOR;
    walk->doubts |= guess == GUESS_LIKELY;
    if (guess == GUESS_NONE)
        return frame_knows(frame, REGISTER_FP) ? STEP_FAILED : STEP_NEEDS_FP;
    return STEP_DONE;
}

/* A stub or a relay stands for a place in its function, with the same registers. */
static bool leave_stub(struct walk *walk, struct frame *frame)
{
    struct stub_region region;
    if (!stub_map_find(frame->pc, &region))
        return false;
    uint64_t bytes =
        frame->interrupted ? memory_peek(&walk->space.code, frame->pc, LONG_JUMP_SIZE) : 0;
    uintptr_t relayed = stub_map_follow(frame->pc, bytes);
    uintptr_t stub = relayed ? relayed : frame->pc, original = stub_map_original(stub);
    if (!original)
        return false;
    walk->at_relay |= relayed != 0;
    walk->address = stub;
    frame->pc = original;
    frame->interrupted = true;
    return true;
}

static enum step step_out(struct walk *walk, struct frame *frame)
{
    if (guess_is_coroutine_entry(frame->pc)) {
        walk->address = frame->pc;
        return STEP_OUTERMOST;
    }
    if (leave_stub(walk, frame))
        return STEP_DONE;
    if (is_return_stub(frame->pc)) {
        walk->address = frame->pc;
        frame->pc = real_return_address(frame->pc);
        frame->interrupted = false;
        return STEP_DONE;
    }
    for (bool is_first = true;; is_first = false) {
        struct rule_key key = {frame_address(frame), walk->generation, frame->interrupted};
        struct rule rule;
        enum step step;
        walk->address = key.address;
        if (!rule_cache_find(&key, &rule) && !learn_rule(walk, frame, &key, &rule, &step))
            return step;
        if (rule.kind == RULE_PLAIN)
            return rule_step(&rule, &walk->space.stack, frame);
        if (rule.kind == RULE_OUTERMOST)
            return STEP_OUTERMOST;
        if (!is_first || !machine_leave_preemption(&walk->space, frame))
            return step_by_guess(walk, frame);
    }
}

/* Tries a frame pointer out. Dead frames that the function's own callees left behind lead to the
 * entry too, but by way of that function again. */
static bool leads_to_entry(struct walk *walk, const struct frame *start,
                           const struct fp_search *search, int *budget)
{
    struct frame frame;
    bytes_copy(&frame, start, sizeof(frame));
    enum step step = step_out(walk, &frame);
    for (; step == STEP_DONE && *budget > 0; --*budget) {
        if (search->round == FP_ROUND_INDIRECT_CALL &&
            guess_function(&walk->space.code, frame_address(&frame)) == search->function)
            return false;
        step = step_out(walk, &frame);
    }
    return step == STEP_OUTERMOST;
}

__attribute__((noinline)) static bool recover_fp(struct walk *walk, struct frame *frame)
{
    struct fp_search search;
    bool skipped_frames = walk->skipped_frames, found = false;
    if (!walk->space.stack.copy || !fp_search_start(&search, &walk->space, frame))
        return false;
    for (int budget = MAX_TRIAL_STEPS; !found && budget > 0; budget--) {
        uintptr_t fp = fp_search_next(&search, &walk->space, &found);
        if (!fp)
            return false;
        frame_set(frame, REGISTER_FP, fp);
        found = found || leads_to_entry(walk, frame, &search, &budget);
        walk->skipped_frames = skipped_frames;
    }
    return found;
}

static void note_timed_call(struct unwind_result *result, struct timed_frame call)
{
    size_t dropped = 0;
    while (dropped < result->timed_count &&
           return_stub_function(result->timed[dropped].stub) != return_stub_function(call.stub))
        dropped++;
    if (dropped == MOST_ENCLOSING_CALLS)
        dropped = 0;
    else if (dropped == result->timed_count)
        result->timed_count++;
    for (; dropped + 1 < result->timed_count; dropped++)
        result->timed[dropped] = result->timed[dropped + 1];
    result->timed[dropped] = call;
}

/* A return stub is no frame of the host's, so it takes no place in the stack, unless as the leaf.
 */
static void pass_return_stubs(struct walk *walk, struct frame *frame, struct unwind_result *result)
{
    uint64_t sp;
    uintptr_t word = frame_get(frame, &walk->space.stack, REGISTER_SP, &sp) ? sp - sizeof sp : 0;
    for (uintptr_t stub = frame->pc; is_return_stub(stub); stub = return_stub_next(stub))
        note_timed_call(result, (struct timed_frame){word, stub});
    if (result->depth)
        step_out(walk, frame);
}

static void walk_stack(struct walk *walk, struct frame *frame, struct unwind_result *result)
{
    enum step step = STEP_DONE;
    walk->generation = code_map_generation();
    walk->holds_code_map = walk->skipped_frames = walk->doubts = false;
    walk->at_relay = false;
    size_t trusted = 0;
    result->depth = result->timed_count = 0;
    result->sp = 0;
    frame_get(frame, &walk->space.stack, REGISTER_SP, &result->sp);
    while (step == STEP_DONE && result->depth < result->capacity) {
        bool is_trusted = !walk->doubts;
        if (is_return_stub(frame->pc))
            pass_return_stubs(walk, frame, result);
        step = step_out(walk, frame);
        result->addresses[result->depth++] = walk->address;
        trusted += is_trusted;
        if (step == STEP_NEEDS_FP && recover_fp(walk, frame))
            step = step_out(walk, frame);
        if (step == STEP_DONE && frame->pc < MEMORY_BLOCK)
            step = STEP_FAILED;
    }
    if (step != STEP_OUTERMOST && step != STEP_DONE)
        result->depth = trusted;
    result->at_relay = walk->at_relay;
    result->whole = step == STEP_OUTERMOST && !walk->skipped_frames;
    if (walk->holds_code_map)
        code_map_release();
}

/* When two signals are delivered together, ours interrupts the other's handler before it has run
 * at all. The time was spent in the code that both interrupted. */
static bool leave_unstarted_handler(struct walk *walk, struct frame *frame)
{
    struct kernel_sigaction action = {0};
    uint64_t number, sp;
    if (!frame_get(frame, &walk->space.stack, REGISTER_ARGUMENT, &number) ||
        !frame_get(frame, &walk->space.stack, REGISTER_SP, &sp) || !number || number >= NSIG ||
        sys_call(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask) < 0 ||
        (uintptr_t)action.handler != frame->pc)
        return false;
    uintptr_t link = frame->values[REGISTER_RETURN];
    if (CALL_PUSHES_RETURN) {
        link = memory_peek(&walk->space.stack, sp, sizeof link);
        sp += sizeof link;
    }
    uintptr_t context = machine_signal_context(&walk->space.code, link, sp);
    return context && load_context(frame, &walk->space.stack, context);
}

void unwind_interrupted(const ucontext_t *context, struct unwind_result *result)
{
    const char *saved = (const char *)context;
    struct frame frame;
    frame.pc = *(const uintptr_t *)(saved + machine_context_offset(REGISTER_COUNT));
    frame.interrupted = true;
    frame.known = frame.saved = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        frame_set(&frame, number, *(const uintptr_t *)(saved + machine_context_offset(number)));

    struct walk walk;
    memory_open(&walk.space.stack, NULL);
    memory_open(&walk.space.code, NULL);
    for (int left = 0; left < NSIG && leave_unstarted_handler(&walk, &frame); left++)
        continue;
    walk_stack(&walk, &frame, result);
}

void unwind_here(struct unwind_result *result)
{
    struct frame frame;
    bytes_zero(&frame, sizeof frame);
    frame.pc = capture_registers(frame.values);
    frame.interrupted = true;
    frame.known = (KEPT_REGISTERS & ~(CALL_PUSHES_RETURN << REGISTER_RETURN)) | 1U << REGISTER_SP;

    struct walk walk;
    memory_open(&walk.space.stack, NULL);
    memory_open(&walk.space.code, NULL);
    walk_stack(&walk, &frame, result);
}

void unwind_caller(const uint64_t *registers, const uintptr_t *pushed, struct unwind_result *result)
{
    struct frame frame;
    frame.pc = real_return_address(*pushed);
    frame.interrupted = false;
    frame.known = frame.saved = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (KEPT_REGISTERS >> number & 1 && number != REGISTER_RETURN)
            frame_set(&frame, number, registers[number]);
    frame_set(&frame, REGISTER_SP, (uintptr_t)(pushed + 1));

    struct walk walk;
    memory_open(&walk.space.stack, NULL);
    memory_open(&walk.space.code, NULL);
    walk_stack(&walk, &frame, result);
}

void unwind_blocked(uintptr_t pc, uintptr_t sp, struct unwind_result *result)
{
    static uint8_t stack_copy[MEMORY_BLOCK], code_copy[MEMORY_BLOCK];
    struct frame frame;
    frame.pc = pc;
    frame.interrupted = true;
    frame.known = frame.saved = 0;
    frame_set(&frame, REGISTER_SP, sp);

    struct walk walk;
    memory_open(&walk.space.stack, stack_copy);
    memory_open(&walk.space.code, code_copy);
    walk_stack(&walk, &frame, result);
}

/* An epilogue's rules still name the slots that it has popped, and those lie below the copy. */
static void restore_popped_slots(struct walk *walk, const struct frame *frame,
                                 struct stack_copy *stack)
{
    struct frame caller;
    bytes_copy(&caller, frame, sizeof caller);
    walk->generation = code_map_generation();
    leave_stub(walk, &caller);
    enum step step = step_out(walk, &caller);
    for (unsigned number = 0; step == STEP_DONE && number < REGISTER_COUNT; number++) {
        uintptr_t below = (stack->start - caller.values[number]) / sizeof(uint64_t);
        if (caller.saved >> number & 1 && below - 1 < POPPED_SLOTS)
            stack->popped[POPPED_SLOTS - below] = frame->values[number];
    }
}

bool unwind_copied(const struct thread_copy *thread, struct unwind_result *result)
{
    static uint8_t code_block[MEMORY_BLOCK];
    struct frame frame;
    bytes_zero(&frame, sizeof frame);
    frame.pc = thread->registers[REGISTER_PC];
    frame.interrupted = true;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        frame_set(&frame, number, thread->registers[number]);

    struct stack_copy stack;
    bytes_zero(&stack, sizeof stack);
    stack.start = thread->registers[REGISTER_SP];
    stack.bytes = thread->stack;
    stack.size = thread->stack_size;

    struct walk walk;
    bytes_zero(&walk, sizeof walk);
    memory_open(&walk.space.code, code_block);
    memory_open_stack_copy(&walk.space.stack, &stack);
    restore_popped_slots(&walk, &frame, &stack);
    memory_open_stack_copy(&walk.space.stack, &stack);
    walk_stack(&walk, &frame, result);
    return stack.was_read_to_end;
}
