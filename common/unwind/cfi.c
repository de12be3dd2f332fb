/* Runs call frame instructions, as section 6.4 of DWARF 5 defines them. Signal handler or sender.
 */
#include "common/unwind/cfi.h"

#include "common/unwind/bytes.h"
#include "common/unwind/expression.h"

enum instruction {
    CFA_NOP = 0x00,
    CFA_SET_LOC = 0x01,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_AARCH64_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_AARCH64_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED = 0x2f,

    /* These three carry an operand in their low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND = 0x3f,
};

/* Compilers nest remembered states one deep. */
enum { MAX_REMEMBERED = 4 };

struct interpreter {
    const struct fde *fde;
    struct cursor code;
    uintptr_t location;
    uintptr_t row_start;
    struct cfi_row *row;
    struct cfi_row initial;
    struct cfi_row remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

static int32_t narrow(struct interpreter *state, uint64_t operand)
{
    state->code.failed |= (int64_t)operand != (int32_t)operand;
    return (int32_t)operand;
}

/* Rules for registers that we do not follow, such as vector registers, are dropped. */
static void set_rule(struct interpreter *state, uint64_t number, enum cfi_kind kind,
                     uint64_t operand)
{
    if (number < REGISTER_COUNT) {
        state->row->kinds[number] = kind;
        state->row->operands[number] = narrow(state, operand);
    }
}

static void restore_rule(struct interpreter *state, uint64_t number)
{
    if (number < REGISTER_COUNT)
        set_rule(state, number, state->initial.kinds[number],
                 (uint64_t)state->initial.operands[number]);
}

static uint64_t read_offset(struct interpreter *state, bool is_signed)
{
    uint64_t offset = is_signed ? (uint64_t)cursor_sleb(&state->code) : cursor_uleb(&state->code);
    return offset * state->fde->data_factor;
}

static uint64_t skip_expression(struct interpreter *state)
{
    uint64_t distance = state->code.at - state->row->origin;
    cursor_skip(&state->code, cursor_uleb(&state->code));
    return distance;
}

static void run_register_rule(struct interpreter *state, unsigned instruction)
{
    uint64_t number = cursor_uleb(&state->code);
    switch (instruction) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        set_rule(state, number, CFI_AT_OFFSET,
                 read_offset(state, instruction == CFA_OFFSET_EXTENDED_SF));
        break;
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        set_rule(state, number, CFI_AT_OFFSET, -read_offset(state, false));
        break;
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        set_rule(state, number, CFI_IS_OFFSET,
                 read_offset(state, instruction == CFA_VAL_OFFSET_SF));
        break;
    case CFA_RESTORE_EXTENDED:
        restore_rule(state, number);
        break;
    case CFA_UNDEFINED:
        set_rule(state, number, CFI_UNDEFINED, 0);
        break;
    case CFA_SAME_VALUE:
        set_rule(state, number, CFI_SAME, 0);
        break;
    case CFA_REGISTER:
        set_rule(state, number, CFI_IN_REGISTER, cursor_uleb(&state->code));
        break;
    case CFA_EXPRESSION:
        set_rule(state, number, CFI_AT_EXPRESSION, skip_expression(state));
        break;
    case CFA_VAL_EXPRESSION:
        set_rule(state, number, CFI_IS_EXPRESSION, skip_expression(state));
        break;
    default:
        state->code.failed = true;
    }
}

static void run_cfa_rule(struct interpreter *state, unsigned instruction)
{
    struct cfi_row *row = state->row;
    if (instruction == CFA_DEF_CFA_EXPRESSION) {
        row->cfa_kind = CFI_IS_EXPRESSION;
        row->cfa_expression = narrow(state, skip_expression(state));
        return;
    }
    if (instruction != CFA_DEF_CFA_OFFSET && instruction != CFA_DEF_CFA_OFFSET_SF) {
        uint64_t number = cursor_uleb(&state->code);
        row->cfa_kind = CFI_IS_OFFSET;
        row->cfa_register = number < REGISTER_COUNT ? number : REGISTER_COUNT;
    }
    if (instruction == CFA_DEF_CFA_SF || instruction == CFA_DEF_CFA_OFFSET_SF)
        row->cfa_offset = narrow(state, read_offset(state, true));
    else if (instruction != CFA_DEF_CFA_REGISTER)
        row->cfa_offset = narrow(state, cursor_uleb(&state->code));
}

static void remember(struct interpreter *state)
{
    if (state->remembered_count == MAX_REMEMBERED)
        state->code.failed = true;
    else
        bytes_copy(&state->remembered[state->remembered_count++], state->row, sizeof(*state->row));
}

static void recall(struct interpreter *state)
{
    if (state->remembered_count == 0)
        state->code.failed = true;
    else
        bytes_copy(state->row, &state->remembered[--state->remembered_count], sizeof(*state->row));
}

static void run_extended(struct interpreter *state, unsigned instruction)
{
    switch (instruction) {
    case CFA_NOP:
    case CFA_AARCH64_NEGATE_RA_STATE: /* every return address is stripped, signed or not */
    case CFA_AARCH64_NEGATE_RA_STATE_WITH_PC:
        break;
    case CFA_GNU_ARGS_SIZE:
        cursor_uleb(&state->code);
        break;
    case CFA_SET_LOC:
        state->location = eh_frame_pointer(&state->code, state->fde->pointer_encoding);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        state->location += state->fde->code_factor *
                           cursor_unsigned(&state->code, 1U << (instruction - CFA_ADVANCE_LOC1));
        break;
    case CFA_REMEMBER_STATE:
        remember(state);
        break;
    case CFA_RESTORE_STATE:
        recall(state);
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
    case CFA_DEF_CFA_EXPRESSION:
        run_cfa_rule(state, instruction);
        break;
    default:
        run_register_rule(state, instruction);
    }
}

static bool run(struct interpreter *state, const struct cursor *program, uintptr_t address)
{
    state->code = *program;
    while (cursor_has_more(&state->code) && state->location <= address) {
        if (state->location > state->row_start)
            state->row_start = state->location;
        unsigned instruction = cursor_unsigned(&state->code, 1);
        unsigned operand = instruction & CFA_OPERAND;
        if (instruction >= CFA_RESTORE)
            restore_rule(state, operand);
        else if (instruction >= CFA_OFFSET)
            set_rule(state, operand, CFI_AT_OFFSET, read_offset(state, false));
        else if (instruction >= CFA_ADVANCE_LOC)
            state->location += operand * state->fde->code_factor;
        else
            run_extended(state, instruction);
    }
    return !state->code.failed;
}

bool cfi_find_row(const struct fde *fde, uintptr_t address, struct cfi_row *row)
{
    struct interpreter state;
    state.fde = fde;
    state.location = state.row_start = fde->function;
    state.row = row;
    state.remembered_count = 0;
    bytes_zero(&state.initial, sizeof(state.initial));
    bytes_zero(row, sizeof(*row));
    row->origin = fde->program.at;
    row->return_register = fde->return_register;
    row->is_signal_frame = fde->is_signal_frame;
    if (fde->return_register >= REGISTER_COUNT || !run(&state, &fde->common_program, address))
        return false;
    bytes_copy(&state.initial, row, sizeof(*row));
    bool is_found = run(&state, &fde->program, address) && row->cfa_kind != CFI_SAME;
    uintptr_t end = fde->function + fde->size;
    row->start = state.row_start;
    row->end = state.location > address && state.location < end ? state.location : end;
    return is_found;
}

static enum step find_cfa(const struct cfi_row *row, struct address_space *space,
                          const struct frame *frame, uint64_t *cfa)
{
    if (row->cfa_kind == CFI_IS_OFFSET) {
        int32_t fp_slot = row->kinds[REGISTER_FP] == CFI_AT_OFFSET ? row->operands[REGISTER_FP] : 0;
        return cfi_find_cfa(frame, &space->stack, row->cfa_register, row->cfa_offset, fp_slot, cfa);
    }
    if (expression_evaluate(space, frame, row->origin + (uintptr_t)row->cfa_expression, NULL, cfa))
        return STEP_DONE;
    return frame_knows(frame, REGISTER_FP) ? STEP_FAILED : STEP_NEEDS_FP;
}

static bool recover(const struct cfi_row *row, unsigned number, struct address_space *space,
                    const struct frame *callee, uint64_t cfa, uint64_t *value)
{
    uint64_t operand = (uint64_t)row->operands[number];
    switch (row->kinds[number]) {
    case CFI_AT_OFFSET:
    case CFI_IS_OFFSET:
        *value = cfa + operand;
        return true;
    case CFI_IN_REGISTER:
        return frame_get(callee, &space->stack, operand, value);
    case CFI_AT_EXPRESSION:
    case CFI_IS_EXPRESSION:
        return expression_evaluate(space, callee, row->origin + operand, &cfa, value);
    default:
        return false;
    }
}

enum step cfi_step(const struct cfi_row *row, struct address_space *space, struct frame *frame)
{
    if (row->kinds[row->return_register] == CFI_UNDEFINED)
        return STEP_OUTERMOST;
    uint64_t cfa, value;
    enum step step = find_cfa(row, space, frame, &cfa);
    if (step != STEP_DONE)
        return step;

    struct frame callee;
    bytes_copy(&callee, frame, sizeof(callee));
    frame->known &= KEPT_REGISTERS | 1U << row->return_register;
    frame_set(frame, REGISTER_SP, cfa);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        unsigned kind = row->kinds[number];
        if (kind == CFI_SAME)
            continue;
        if (!recover(row, number, space, &callee, cfa, &value))
            frame->known &= ~(1U << number);
        else if (kind == CFI_AT_OFFSET || kind == CFI_AT_EXPRESSION)
            frame_set_slot(frame, number, value);
        else
            frame_set(frame, number, value);
    }
    step = cfi_return(frame, &space->stack, row->return_register);
    frame->interrupted = row->is_signal_frame;
    return step;
}
