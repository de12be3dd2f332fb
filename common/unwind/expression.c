/* The stack machine of section 2.5 of DWARF 5, for PLT stubs, realigned stacks and hand-written
 * assembly. Signal handler or sender. */
#include "common/unwind/expression.h"

enum operation {
    OP_ADDR = 0x03,
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08, /* then signed and unsigned by turns, of 1, 2, 4 and 8 bytes */
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_PICK = 0x15,
    OP_SWAP = 0x16,
    OP_ROT = 0x17,
    OP_ABS = 0x19,
    OP_AND = 0x1a,
    OP_DIV = 0x1b,
    OP_MINUS = 0x1c,
    OP_MOD = 0x1d,
    OP_MUL = 0x1e,
    OP_NEG = 0x1f,
    OP_NOT = 0x20,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_SHRA = 0x26,
    OP_XOR = 0x27,
    OP_BRA = 0x28,
    OP_EQ = 0x29,
    OP_GE = 0x2a,
    OP_GT = 0x2b,
    OP_LE = 0x2c,
    OP_LT = 0x2d,
    OP_NE = 0x2e,
    OP_SKIP = 0x2f,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    OP_BREGX = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,
};

enum { MAX_VALUES = 16, MAX_OPERATIONS = 256 };

/* Any fault is noted in `code.failed`. */
struct evaluator {
    struct memory *stack;
    const struct frame *frame;
    struct cursor code;
    uintptr_t start;
    size_t count;
    uint64_t values[MAX_VALUES];
};

static uint64_t fail(struct evaluator *state)
{
    state->code.failed = true;
    return 0;
}

static void push(struct evaluator *state, uint64_t value)
{
    if (state->count == MAX_VALUES)
        fail(state);
    else
        state->values[state->count++] = value;
}

static uint64_t pop(struct evaluator *state)
{
    return state->count ? state->values[--state->count] : fail(state);
}

static uint64_t pick(struct evaluator *state, uint64_t depth)
{
    return depth < state->count ? state->values[state->count - 1 - depth] : fail(state);
}

/* Moves the top value down, under the next `depth`. */
static void bury(struct evaluator *state, size_t depth)
{
    if (depth >= state->count) {
        fail(state);
        return;
    }
    for (uint64_t *at = &state->values[state->count - 1]; depth--; at--) {
        uint64_t below = at[-1];
        at[-1] = at[0];
        at[0] = below;
    }
}

static uint64_t register_plus_offset(struct evaluator *state, uint64_t number)
{
    uint64_t value = state->frame->pc;
    if (number != REGISTER_PC && !frame_get(state->frame, state->stack, number, &value))
        return fail(state);
    return value + (uint64_t)cursor_sleb(&state->code);
}

static uint64_t dereference(struct evaluator *state, uint64_t size)
{
    uint64_t value;
    if (size < 1 || size > sizeof(value) || !memory_read(state->stack, pop(state), size, &value))
        return fail(state);
    return value;
}

static void branch(struct evaluator *state, bool taken)
{
    uintptr_t distance = (uintptr_t)cursor_signed(&state->code, 2);
    state->code.at += taken ? distance : 0;
    if (state->code.at < state->start || state->code.at > state->code.end)
        fail(state);
}

static uint64_t combine(struct evaluator *state, unsigned operation)
{
    uint64_t right = pop(state), left = pop(state);
    switch (operation) {
    case OP_AND:
        return left & right;
    case OP_OR:
        return left | right;
    case OP_XOR:
        return left ^ right;
    case OP_PLUS:
        return left + right;
    case OP_MINUS:
        return left - right;
    case OP_MUL:
        return left * right;
    case OP_DIV:
        if (right == UINT64_MAX) /* the lowest number divided by -1 would trap */
            return -left;
        return right ? (uint64_t)((int64_t)left / (int64_t)right) : fail(state);
    case OP_MOD:
        return right ? left % right : fail(state);
    case OP_SHL:
        return right < 64 ? left << right : 0;
    case OP_SHR:
        return right < 64 ? left >> right : 0;
    case OP_SHRA:
        return (uint64_t)((int64_t)left >> (right < 64 ? right : 63));
    case OP_EQ:
        return left == right;
    case OP_NE:
        return left != right;
    case OP_GE:
        return (int64_t)left >= (int64_t)right;
    case OP_GT:
        return (int64_t)left > (int64_t)right;
    case OP_LE:
        return (int64_t)left <= (int64_t)right;
    case OP_LT:
        return (int64_t)left < (int64_t)right;
    default:
        return fail(state);
    }
}

static uint64_t constant(struct evaluator *state, unsigned index)
{
    size_t size = (size_t)1 << (index / 2);
    return index % 2 ? (uint64_t)cursor_signed(&state->code, size)
                     : cursor_unsigned(&state->code, size);
}

/* The value that an operation pushes. */
static uint64_t compute(struct evaluator *state, unsigned operation)
{
    if (operation >= OP_LIT0 && operation <= OP_LIT31)
        return operation - OP_LIT0;
    if (operation >= OP_BREG0 && operation <= OP_BREG31)
        return register_plus_offset(state, operation - OP_BREG0);
    if (operation >= OP_CONST1U && operation <= OP_CONST8S)
        return constant(state, operation - OP_CONST1U);
    switch (operation) {
    case OP_ADDR:
        return cursor_unsigned(&state->code, sizeof(uintptr_t));
    case OP_CONSTU:
        return cursor_uleb(&state->code);
    case OP_CONSTS:
        return (uint64_t)cursor_sleb(&state->code);
    case OP_BREGX:
        return register_plus_offset(state, cursor_uleb(&state->code));
    case OP_DEREF:
        return dereference(state, sizeof(uintptr_t));
    case OP_DEREF_SIZE:
        return dereference(state, cursor_unsigned(&state->code, 1));
    case OP_DUP:
        return pick(state, 0);
    case OP_OVER:
        return pick(state, 1);
    case OP_PICK:
        return pick(state, cursor_unsigned(&state->code, 1));
    case OP_ABS:
        return (int64_t)pick(state, 0) < 0 ? -pop(state) : pop(state);
    case OP_NEG:
        return -pop(state);
    case OP_NOT:
        return ~pop(state);
    case OP_PLUS_UCONST:
        return pop(state) + cursor_uleb(&state->code);
    default:
        return combine(state, operation);
    }
}

static void operate(struct evaluator *state, unsigned operation)
{
    if (operation == OP_DROP)
        pop(state);
    else if (operation == OP_SWAP || operation == OP_ROT)
        bury(state, operation == OP_SWAP ? 1 : 2);
    else if (operation == OP_SKIP || operation == OP_BRA)
        branch(state, operation == OP_SKIP || pop(state));
    else if (operation != OP_NOP)
        push(state, compute(state, operation));
}

bool expression_evaluate(struct address_space *space, const struct frame *frame, uintptr_t block,
                         const uint64_t *first, uint64_t *result)
{
    struct evaluator state;
    state.stack = &space->stack;
    state.frame = frame;
    state.code = (struct cursor){&space->code, block, UINTPTR_MAX, false};
    uint64_t size = cursor_uleb(&state.code);
    state.start = state.code.at;
    state.code.end = state.start + size;
    state.count = 0;
    if (first)
        push(&state, *first);
    for (int budget = MAX_OPERATIONS; cursor_has_more(&state.code); budget--) {
        if (!budget)
            return false;
        operate(&state, cursor_unsigned(&state.code, 1));
    }
    *result = pop(&state);
    return !state.code.failed;
}
