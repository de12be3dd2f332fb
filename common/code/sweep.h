/* What the parts of a survey share. */
#ifndef COMMON_CODE_SWEEP_H
#define COMMON_CODE_SWEEP_H

#include "common/code/prologue.h"
#include "common/code/survey.h"

/* Indices plus one, or 0. */
struct function_links {
    uint32_t jumped_from;
    uint32_t jumps_into; /* the middle of that one */
};

/* The sets have a bit for each byte of code. */
struct sweep {
    struct survey *survey;
    uint64_t *targets;        /* reached other than from the instruction before */
    uint64_t *shared_targets; /* and in more than one way */
    uint64_t *after_stops;    /* the instruction before does not go on to it */
    uint64_t *tap_ends;       /* the last byte of each */
    uint64_t *spare;          /* may hold a relay */
    uint64_t *donors;         /* a long instruction starts here, and nothing else needs it */
    struct function_links *links;
    bool out_of_memory;
};

/* Decodes everything. Fills in the sets, each function's obstacle so far, and every call site. */
void sweep_code(struct sweep *sweep);

/* Takes a donor that a short jump which ends there can reach. False if there is none. */
bool donor_take(struct sweep *sweep, uint32_t jump_end, struct relay *relay);

/* Fills in up to MOST_TAPS, and returns their number, or 0 if some call would pass none. */
uint8_t taps_find(const struct sweep *sweep, const struct surveyed_function *function,
                  struct tap *taps);

static inline bool set_has(const uint64_t *set, uint32_t offset)
{
    return set[offset / 64] >> (offset % 64) & 1;
}

static inline void set_add(uint64_t *set, uint32_t offset)
{
    set[offset / 64] |= UINT64_C(1) << offset % 64;
}

static inline void set_put(uint64_t *set, uint32_t offset, uint32_t size, bool value)
{
    for (uint32_t end = offset + size; offset < end; offset++)
        set[offset / 64] = (set[offset / 64] & ~(UINT64_C(1) << offset % 64)) | (uint64_t)value
                                                                                    << offset % 64;
}

static inline bool decode_at(const struct survey *survey, uint32_t offset, uint32_t end,
                             struct x86_instruction *instruction)
{
    return offset < end &&
           x86_decode(instruction, survey->code + offset, survey->code_size - offset) &&
           instruction->size <= end - offset;
}

static inline void copy_code(const struct survey *survey, uint8_t *to, uint32_t offset,
                             uint32_t size)
{
    for (uint32_t i = 0; i < size; i++)
        to[i] = survey->code[offset + i];
}

/* The C library's signal handlers look at the address of a load that guards a system call. */
static inline bool can_move_out(const struct surveyed_function *function,
                                const struct x86_instruction *instruction)
{
    return instruction_can_move(instruction) &&
           !((function->facts & FUNCTION_MAKES_SYSTEM_CALL) && instruction_may_fault(instruction));
}

#endif
