/* Knows the few x86-64 instructions of which prologues are made. Safe everywhere. */
#include "common/code/prologue.h"

enum {
    CALLEE_SAVED = 1 << X86_RBX | 1 << X86_RBP | 0xf << 12,
    DEEPEST_FRAME = 1 << 20,
    LEA = 0x8d,
};

void prologue_start(struct prologue *prologue)
{
    /* By hand, since a compiler may call memset for a whole structure. */
    prologue->depth = prologue->needed = prologue->written = prologue->reloaded = 0;
    prologue->has_frame = false;
    for (size_t i = 0; i < sizeof prologue->pushed_at / sizeof *prologue->pushed_at; i++)
        prologue->pushed_at[i] = 0;
}

static uint16_t bit_of(unsigned number)
{
    return number < X86_RIP ? (uint16_t)(1U << number) : 0;
}

static bool read_register(struct prologue *prologue, unsigned number)
{
    prologue->needed |= bit_of(number) & ~prologue->written;
    return true;
}

static unsigned size_of_set(unsigned set)
{
    unsigned size = 0;
    for (; set; set &= set - 1)
        size++;
    return size;
}

/* An entry's value that nothing has read is dead, and need not come back. */
static bool write_register(struct prologue *prologue, unsigned number)
{
    uint16_t bit = bit_of(number);
    if (number == X86_RSP || (number == X86_RBP && prologue->has_frame))
        return false;
    prologue->written |= bit;
    if (!((prologue->needed | CALLEE_SAVED) & bit))
        return true;
    prologue->reloaded |= bit;
    return prologue->pushed_at[number] && size_of_set(prologue->reloaded) <= PROLOGUE_MOST_RELOADS;
}

static bool lower_stack(struct prologue *prologue, int64_t bytes)
{
    prologue->depth += (uint32_t)bytes;
    return bytes > 0 && bytes < DEEPEST_FRAME;
}

static bool push(struct prologue *prologue, unsigned number)
{
    lower_stack(prologue, sizeof(uint64_t));
    if (!(prologue->written & bit_of(number)))
        prologue->pushed_at[number] = prologue->depth;
    return read_register(prologue, number);
}

static bool copy(struct prologue *prologue, unsigned from, unsigned to, bool is_wide)
{
    if (from != X86_RSP || to != X86_RBP)
        return read_register(prologue, from) && write_register(prologue, to);
    prologue->has_frame = is_wide && !(prologue->written & bit_of(X86_RBP)) &&
                          prologue->depth == sizeof(uint64_t) && prologue->pushed_at[X86_RBP];
    prologue->written |= bit_of(X86_RBP);
    return prologue->has_frame;
}

/* The stub runs these again, so a load must be one whose first result can be thrown away. */
static bool read_operand(struct prologue *prologue, const struct x86_instruction *instruction)
{
    if (instruction->has_memory && !x86_is_plain(instruction, LEA) && instruction->base != X86_RIP)
        return false;
    return read_register(prologue, instruction->base) &&
           read_register(prologue, instruction->index);
}

static bool add_arithmetic(struct prologue *prologue, const struct x86_instruction *instruction)
{
    enum { ADD = 0, SUBTRACT = 5, COMPARE = 7 };
    unsigned operation = instruction->reg & 7;
    if (operation == COMPARE)
        return read_operand(prologue, instruction);
    if (instruction->has_memory || instruction->base != X86_RSP || !(instruction->rex & X86_REX_W))
        return false;
    int64_t amount = instruction->immediate;
    return (operation == ADD || operation == SUBTRACT) &&
           lower_stack(prologue, operation == ADD ? -amount : amount);
}

static bool add_one_byte(struct prologue *prologue, const struct x86_instruction *instruction)
{
    unsigned opcode = instruction->opcode, reg = instruction->reg, base = instruction->base;
    unsigned in_opcode = (opcode & 7) | (instruction->rex & 1) << 3;
    if ((opcode & 0xf8) == 0x50)
        return push(prologue, in_opcode);
    if ((opcode & 0xf8) == 0xb8) /* mov $number */
        return write_register(prologue, in_opcode);
    switch (opcode) {
    case 0x31: /* xor with itself */
        return !instruction->has_memory && reg == base && write_register(prologue, reg);
    case 0x39: /* cmp and test */
    case 0x3b:
    case 0x85:
        return read_register(prologue, reg) && read_operand(prologue, instruction);
    case 0x81:
    case 0x83:
        return add_arithmetic(prologue, instruction);
    case 0x89:
        return !instruction->has_memory && copy(prologue, reg, base, instruction->rex & X86_REX_W);
    case 0x63: /* movslq and mov */
    case 0x8b:
    case LEA:
        return read_operand(prologue, instruction) && !(base == X86_RSP && reg == X86_RBP) &&
               write_register(prologue, reg);
    default:
        return false;
    }
}

bool prologue_add(struct prologue *prologue, const struct x86_instruction *instruction)
{
    if (instruction->flow == X86_NOP || x86_is_endbr(instruction))
        return true;
    return !instruction->prefixes && instruction->map == X86_MAP_ONE_BYTE &&
           add_one_byte(prologue, instruction);
}

bool instruction_can_move(const struct x86_instruction *instruction)
{
    uint8_t opcode = instruction->opcode;
    if (instruction->flow == X86_CALL || instruction->flow == X86_TRAP ||
        (instruction->base == X86_RIP && (instruction->prefixes & X86_NARROW_ADDRESS)))
        return false;
    if (instruction->map == X86_MAP_0F && !(instruction->prefixes & X86_VECTOR))
        return opcode != 0x05 && opcode != 0x34; /* a thread can sleep in a system call */
    if (instruction->map != X86_MAP_ONE_BYTE)
        return true;
    if (instruction->flow == X86_BRANCH)
        return (opcode & 0xf0) == 0x70; /* loop and jrcxz have no long form */
    bool is_far = opcode == 0xff && ((instruction->reg & 7) == 3 || (instruction->reg & 7) == 5);
    return !is_far && (opcode < 0xca || opcode > 0xcf);
}

bool instruction_may_fault(const struct x86_instruction *instruction)
{
    uint8_t opcode = instruction->opcode, base = instruction->base;
    if (instruction->map == X86_MAP_ONE_BYTE &&
        (((opcode & 0xf0) == 0xa0 && (opcode & 0xfe) != 0xa8) ||    /* strings */
         ((opcode & 0xfe) == 0xf6 && (instruction->reg & 7) >= 6))) /* division */
        return true;
    if (!instruction->has_memory || x86_is_plain(instruction, LEA) || instruction->flow == X86_NOP)
        return false;
    return instruction->index != X86_NO_REGISTER ||
           (base != X86_RIP && base != X86_RSP &&
            !(base == X86_NO_REGISTER && (instruction->prefixes & X86_THREAD_SEGMENT)));
}
