/* Finds taps for a function whose first instructions leave no room for a jump, as in code that was
 * optimized for size. */
#include "common/code/sweep.h"

enum { LONGEST_WALK = 64, DEEPEST_FRAME = 1 << 20, LEA = 0x8d };

/* One way from the entry. */
struct path {
    uint32_t at;
    uint32_t depth;       /* of the stack pointer, below the return address */
    uint32_t frame_depth; /* of %rbp, once it is a copy of that; else 0 */
};

static bool extends_opcode(const struct x86_instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    return instruction->map == X86_MAP_ONE_BYTE &&
           ((opcode & 0xfc) == 0x80 || (opcode & 0xf0) == 0xc0 || (opcode & 0xfc) == 0xd0 ||
            (opcode & 0xf0) == 0xf0);
}

/* Arithmetic and moves, which touch only the operands that they name. */
static bool is_ordinary(const struct x86_instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    if (instruction->prefixes & X86_VECTOR)
        return false;
    if (instruction->map == X86_MAP_0F)
        return (opcode >= 0x10 && opcode < 0x20) || (opcode >= 0x28 && opcode < 0x30) ||
               (opcode >= 0x40 && opcode < 0xa0) || opcode == 0xa3 || opcode >= 0xaf;
    return instruction->map == X86_MAP_ONE_BYTE &&
           (opcode < 0x40 || opcode == 0x63 || opcode == 0x6b ||
            (opcode >= 0x80 && opcode <= 0x8b) || opcode == LEA || opcode == 0x90 ||
            (opcode & 0xfe) == 0x98 || opcode == 0xa8 || (opcode & 0xf8) == 0xb0 ||
            (opcode & 0xfe) == 0xc0 || opcode == 0xc6 || (opcode & 0xfc) == 0xd0 ||
            (opcode & 0xfe) == 0xf6 || ((opcode & 0xfe) == 0xfe && (instruction->reg & 7) <= 1));
}

/* A tap's stub makes a call, which would overwrite anything kept below the stack pointer. */
static bool uses_red_zone(const struct path *path, const struct x86_instruction *instruction)
{
    int64_t displacement = instruction->displacement;
    if (!instruction->has_memory)
        return false;
    if (instruction->base == X86_RBP && path->frame_depth)
        return displacement < (int64_t)path->frame_depth - path->depth;
    return instruction->base == X86_RSP && displacement < 0;
}

static bool move_stack(struct path *path, int64_t bytes)
{
    path->depth += (uint32_t)bytes;
    return path->depth < DEEPEST_FRAME;
}

/* False for an instruction whose effect on the stack is not known. */
static bool pass(struct path *path, const struct x86_instruction *instruction)
{
    enum { ADD = 0, SUBTRACT = 5 };
    uint8_t opcode = instruction->map == X86_MAP_ONE_BYTE ? instruction->opcode : 0;
    bool names_stack = !instruction->has_memory && instruction->base == X86_RSP;
    if ((opcode & 0xf0) == 0x50)
        return !instruction->prefixes && (opcode != 0x5c || instruction->rex) &&
               move_stack(path, opcode < 0x58 ? 8 : -8);
    if (names_stack && opcode == 0x83 && (instruction->rex & X86_REX_W))
        return (instruction->reg == ADD || instruction->reg == SUBTRACT) &&
               move_stack(path, instruction->reg == ADD ? -instruction->immediate
                                                        : instruction->immediate);
    if (opcode == 0x89 && instruction->reg == X86_RSP && !names_stack) {
        if (instruction->base == X86_RBP && !instruction->has_memory)
            path->frame_depth = path->depth;
        return path->depth && !uses_red_zone(path, instruction);
    }
    return is_ordinary(instruction) && !names_stack && !uses_red_zone(path, instruction) &&
           (instruction->reg != X86_RSP || extends_opcode(instruction));
}

static bool can_be_tap(const struct sweep *sweep, const struct surveyed_function *function,
                       uint32_t at, const struct x86_instruction *instruction)
{
    if (instruction->size < LONG_JUMP_SIZE || instruction->flow == X86_NOP ||
        !is_in_one_line(sweep->survey, at, LONG_JUMP_SIZE))
        return false;
    if (instruction->flow == X86_CALL)
        return instruction->is_direct && instruction->size == LONG_JUMP_SIZE &&
               instruction->immediate;
    return can_move_out(function, instruction);
}

/* Whether one branch is the only way there. */
static bool has_one_way_in(const struct sweep *sweep, const struct surveyed_function *function,
                           uint32_t at)
{
    return at - function->start < function->size && set_has(sweep->after_stops, at) &&
           !set_has(sweep->shared_targets, at);
}

struct search {
    const struct sweep *sweep;
    const struct surveyed_function *function;
    struct path paths[MOST_TAPS]; /* those before `tap_count` have ended at their taps */
    uint8_t path_count;
    uint8_t tap_count;
};

static bool step(struct search *search, struct tap *taps)
{
    const struct sweep *sweep = search->sweep;
    const struct surveyed_function *function = search->function;
    struct path *path = &search->paths[search->tap_count];
    struct x86_instruction instruction;
    if (!decode_at(sweep->survey, path->at, function->start + function->size, &instruction))
        return false;
    if (can_be_tap(sweep, function, path->at, &instruction)) {
        struct tap *tap = &taps[search->tap_count++];
        *tap = (struct tap){
            path->at, path->depth, instruction.size, instruction.flow == X86_CALL, {0}};
        copy_code(sweep->survey, tap->original, path->at, instruction.size);
        return true;
    }
    path->at += instruction.size;
    uint32_t target = path->at + (uint32_t)instruction.immediate;
    if (instruction.is_direct) {
        if (instruction.flow == X86_CALL || !has_one_way_in(sweep, function, target))
            return false;
        if (instruction.flow == X86_JUMP) {
            path->at = target;
            return true;
        }
        if (search->path_count == MOST_TAPS)
            return false;
        search->paths[search->path_count++] = (struct path){target, path->depth, path->frame_depth};
    } else if (!pass(path, &instruction)) {
        return false;
    }
    return !set_has(sweep->targets, path->at);
}

uint8_t taps_find(const struct sweep *sweep, const struct surveyed_function *function,
                  struct tap *taps)
{
    struct search search;
    search.sweep = sweep;
    search.function = function;
    search.paths[0] = (struct path){function->start, 0, 0};
    search.path_count = 1;
    search.tap_count = 0;
    for (int steps = 0; search.tap_count < search.path_count; steps++)
        if (steps == LONGEST_WALK || !step(&search, taps))
            return 0;
    return search.tap_count;
}
