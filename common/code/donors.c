/* Finds room for a relay where there is no padding, as in code that was optimized for size. */
#include "common/code/sweep.h"

enum { LEA = 0x8d, RSEQ_ALIGNMENT = 32, RSEQ_START = 8 };

/* The kernel restarts such a sequence only if it finds the thread between its two ends. */
static bool has_restartable_sequence(const struct survey *survey,
                                     const struct surveyed_function *function)
{
    struct x86_instruction instruction;
    uint32_t end = function->start + function->size;
    for (uint32_t at = function->start; decode_at(survey, at, end, &instruction);) {
        at += instruction.size;
        uint64_t descriptor = survey->address + at + (uint64_t)instruction.displacement;
        if (instruction.base != X86_RIP || !x86_is_plain(&instruction, LEA) ||
            descriptor % RSEQ_ALIGNMENT)
            continue;
        uint64_t start = survey->read(survey->context, descriptor + RSEQ_START, sizeof start);
        if (start - survey->address - at < end - at)
            return true;
    }
    return false;
}

static bool may_donate(const struct survey *survey, const struct surveyed_function *function)
{
    return function && !function->obstacle && !(function->facts & FUNCTION_MAKES_SYSTEM_CALL) &&
           !has_restartable_sequence(survey, function);
}

static bool is_entered_inside(const struct sweep *sweep, uint32_t at, uint32_t size)
{
    for (uint32_t inside = at + 1; inside < at + size; inside++)
        if (set_has(sweep->targets, inside))
            return true;
    return false;
}

/* Returns its size, or 0. One that may fault stays, so that a crash keeps its address. */
static uint8_t donor_at(const struct sweep *sweep, uint32_t at)
{
    const struct survey *survey = sweep->survey;
    struct x86_instruction instruction;
    bool fits = set_has(sweep->donors, at) && is_in_one_line(survey, at, DONATED_SIZE) &&
                decode_at(survey, at, survey->code_size, &instruction) &&
                instruction.size <= LONGEST_DONOR && instruction.flow == X86_NEXT &&
                instruction_can_move(&instruction) && !instruction_may_fault(&instruction) &&
                !is_entered_inside(sweep, at, instruction.size) &&
                may_donate(survey, survey_find(survey, at));
    return fits ? instruction.size : 0;
}

/* The lowest in reach, which leaves the most for later functions. */
bool donor_take(struct sweep *sweep, uint32_t jump_end, struct relay *relay)
{
    enum { FARTHEST_BACK = RELAY_IN_DONOR - INT8_MIN, FARTHEST_ON = INT8_MAX - RELAY_IN_DONOR };
    uint32_t at = jump_end > FARTHEST_BACK ? jump_end - FARTHEST_BACK : 0;
    for (; at <= jump_end + FARTHEST_ON && at < sweep->survey->code_size; at++) {
        if (!(relay->donor_size = donor_at(sweep, at)))
            continue;
        relay->offset = at + RELAY_IN_DONOR;
        copy_code(sweep->survey, relay->original, at, relay->donor_size);
        set_put(sweep->donors, at, 1, false);
        set_add(sweep->targets, at); /* so that no jump spans it */
        sweep->survey->overlay_count++;
        return true;
    }
    return false;
}
