/* Reads on from a pc to its function's return. Signal handler or sender.
 *
 * Every path to a return leaves the stack and the saved registers the same, so any will do, and no
 * condition needs to be evaluated. */
#include "agent/unwind/trace.h"

#include "agent/base/sys.h"
#include "agent/unwind/code_map.h"

enum {
    WORD = sizeof(uintptr_t),
    MOST_INSTRUCTIONS = 8192,
    MOST_TRANSFERS = 256,
    MOST_STORES = 24,
    BRANCH_BITS = 9,
    STACK_REACH = 1 << 20,
};

/* They are tried in turn, until one does not lead into a trap or round in circles. */
enum strategy { FALL_THROUGH_FIRST, BRANCH_FIRST, JUMPS_ARE_TAIL_CALLS, STRATEGY_COUNT };

/* A word that the path has written, and that is therefore not on the real stack. */
struct store {
    int32_t offset; /* from where the stack pointer began */
    bool known;
    uint64_t value;
};

struct trace {
    struct address_space *space;
    struct frame *frame;
    enum strategy strategy;
    bool assumed;
    uintptr_t first_sp;
    uint8_t branches_met[(1 << BRANCH_BITS) / 8]; /* an odd number of times, by hash */
    size_t store_count;
    struct store stores[MOST_STORES];
};

static bool get(const struct trace *trace, unsigned number, uint64_t *value)
{
    return frame_get(trace->frame, &trace->space->stack, number, value);
}

static bool is_on_stack(const struct trace *trace, uintptr_t address)
{
    return address - trace->first_sp + STACK_REACH < 2 * (uintptr_t)STACK_REACH;
}

static struct store *store_at(struct trace *trace, uintptr_t address)
{
    for (size_t i = 0; i < trace->store_count; i++)
        if (trace->stores[i].offset == (int32_t)(address - trace->first_sp))
            return &trace->stores[i];
    return NULL;
}

/* A prologue comes first, so the stores that find no room are of variables. */
static void store_word(struct trace *trace, uintptr_t address, unsigned number)
{
    struct store *store = store_at(trace, address);
    if (!store && trace->store_count < MOST_STORES)
        store = &trace->stores[trace->store_count++];
    if (store) {
        store->offset = (int32_t)(address - trace->first_sp);
        store->known = get(trace, number, &store->value);
    }
}

static bool load_word(struct trace *trace, uintptr_t address, unsigned number)
{
    const struct store *store = store_at(trace, address);
    if (!store)
        frame_set_slot(trace->frame, number, address);
    else if (store->known)
        frame_set(trace->frame, number, store->value);
    return !store || store->known;
}

static void make_move(struct trace *trace, const struct move *move)
{
    uint64_t base = 0, operand = (uint64_t)(int64_t)move->operand;
    bool known = get(trace, move->base, &base);
    if (move->kind == MOVE_STORE) {
        if (known && is_on_stack(trace, base + operand))
            store_word(trace, base + operand, move->number);
        return;
    }
    if (move->number >= REGISTER_COUNT)
        return;
    if (known && move->kind == MOVE_LOAD)
        known =
            is_on_stack(trace, base + operand) && load_word(trace, base + operand, move->number);
    else if (known)
        frame_set(trace->frame, move->number,
                  move->kind == MOVE_AND ? base & operand : base + operand);
    if (!known)
        trace->frame->known &= ~(1U << move->number);
}

/* Going the other way at each visit leads out of any loop. */
static bool takes_branch(struct trace *trace, uintptr_t pc)
{
    uint64_t hash = (pc + trace->strategy) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BRANCH_BITS);
    trace->branches_met[hash / 8] ^= (uint8_t)(1U << hash % 8);
    bool is_first_visit = trace->branches_met[hash / 8] >> hash % 8 & 1;
    return is_first_visit == (trace->strategy == BRANCH_FIRST);
}

static bool is_in_module(uintptr_t pc)
{
    uintptr_t header;
    return code_map_find(pc, &header);
}

/* Where the path goes on, or 0. */
static uintptr_t transfer(struct trace *trace, const struct effect *effect)
{
    switch (effect->flow) {
    case EFFECT_CALL:
        /* Code that goes on to need any other register knows that the callee spares it. */
        trace->frame->known &= ~(1U << REGISTER_RETURN);
        trace->assumed = true;
        return effect->next;
    case EFFECT_UNKNOWN_JUMP:
        /* What follows is mostly a case of its table, or after a tail call another function. */
        trace->assumed = true;
        return effect->next;
    case EFFECT_BRANCH:
        if (!takes_branch(trace, effect->next))
            return effect->next;
        return is_in_module(effect->target) ? effect->target : 0;
    case EFFECT_JUMP:
        return is_in_module(effect->target) ? effect->target : 0;
    default:
        return 0;
    }
}

static bool leave(struct trace *trace)
{
    struct frame *frame = trace->frame;
    uint64_t sp, pc;
    if (CALL_PUSHES_RETURN) {
        make_move(trace, &(struct move){MOVE_LOAD, REGISTER_RETURN, REGISTER_SP, 0});
        make_move(trace, &(struct move){MOVE_ADD, REGISTER_SP, REGISTER_SP, WORD});
    }
    if (!get(trace, REGISTER_SP, &sp) || !get(trace, REGISTER_RETURN, &pc) ||
        sp - trace->first_sp > STACK_REACH)
        return false;
    frame->pc = strip_return_address(pc);
    frame->interrupted = false;
    frame->known &= ~(1U << REGISTER_RETURN);
    frame_set(frame, REGISTER_SP, sp);
    return true;
}

static bool follow(struct trace *trace)
{
    uintptr_t pc = trace->frame->pc;
    for (int read = 0, transfers = 0; pc && read < MOST_INSTRUCTIONS && transfers < MOST_TRANSFERS;
         read++) {
        struct effect effect = {0};
        if (!machine_read_effect(&trace->space->code, pc, &effect))
            return false;
        for (unsigned i = 0; i < effect.move_count; i++)
            make_move(trace, &effect.moves[i]);
        trace->frame->known &= ~effect.clobbered;
        bool leaves = effect.flow == EFFECT_UNKNOWN_JUMP && trace->strategy == JUMPS_ARE_TAIL_CALLS;
        trace->assumed |= leaves;
        if (leaves || effect.flow == EFFECT_RETURN)
            return leave(trace);
        transfers += effect.flow != EFFECT_NEXT;
        pc = effect.flow == EFFECT_NEXT ? effect.next : transfer(trace, &effect);
    }
    return false;
}

/* A wrong assumption mostly shows here, and another path may then do without it. */
static bool returns_after_call(struct trace *trace)
{
    struct call call;
    return !trace->assumed || machine_find_call(&trace->space->code, trace->frame->pc, &call);
}

enum trace_outcome trace_to_return(struct address_space *space, const struct frame *frame,
                                   struct frame *caller)
{
    uint64_t sp;
    if (!is_in_module(frame->pc) || !frame_get(frame, &space->stack, REGISTER_SP, &sp))
        return TRACE_LOST;
    for (enum strategy strategy = 0; strategy < STRATEGY_COUNT; strategy++) {
        struct trace trace;
        bytes_zero(&trace, offsetof(struct trace, stores));
        bytes_copy(caller, frame, sizeof *frame);
        trace.space = space;
        trace.frame = caller;
        trace.strategy = strategy;
        trace.first_sp = sp;
        /* A frame that is in a call may never go on at the next instruction. */
        trace.assumed = !frame->interrupted;
        if (follow(&trace) && returns_after_call(&trace))
            return trace.assumed ? TRACE_ASSUMED : TRACE_EXACT;
    }
    return TRACE_LOST;
}
