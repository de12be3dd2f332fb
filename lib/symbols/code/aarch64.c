/* Decodes aarch64's branches. */
#include "lib/base/array.h"
#include "lib/symbols/code/instruction.h"

enum { INSTRUCTION_SIZE = 4, PAGE_BITS = 12 };

static const struct form {
    uint32_t mask;
    uint32_t bits;
    enum flow flow;
    uint8_t offset_shift; /* where the distance to the target is, in instructions */
    uint8_t offset_width;
} forms[] = {
    {0xfc000000, 0x94000000, FLOW_CALL, 0, 26},   /* bl */
    {0xfc000000, 0x14000000, FLOW_JUMP, 0, 26},   /* b */
    {0xff000000, 0x54000000, FLOW_BRANCH, 5, 19}, /* b.cond */
    {0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14}, /* tbz, tbnz */
    {0xfeff0000, 0xd63f0000, FLOW_CALL, 0, 0},    /* blr, also with pointer authentication */
    {0xfeff0000, 0xd61f0000, FLOW_JUMP, 0, 0},    /* br */
    {0xffff0000, 0xd65f0000, FLOW_STOP, 0, 0},    /* ret */
    {0xffe0001f, 0xd4200000, FLOW_STOP, 0, 0},    /* brk */
    {0xffffffff, 0xd503201f, FLOW_PADDING, 0, 0}, /* nop */
};

static bool read_word(const struct code *code, size_t offset, uint32_t *word)
{
    if (offset + INSTRUCTION_SIZE > code->size)
        return false;
    memcpy(word, code->bytes + offset, INSTRUCTION_SIZE);
    return true;
}

static uint64_t signed_field(uint32_t word, unsigned shift, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    return (((word >> shift) & (2 * sign - 1)) ^ sign) - sign;
}

bool aarch64_decode(struct instruction *instruction, const struct code *code, size_t offset)
{
    uint32_t word;
    if (!read_word(code, offset, &word))
        return false;
    instruction->size = INSTRUCTION_SIZE;
    for (const struct form *form = forms; form < forms + LENGTH_OF(forms); form++) {
        if ((word & form->mask) != form->bits)
            continue;
        instruction->flow = form->flow;
        if (form->offset_width)
            instruction->target =
                code->address + offset +
                INSTRUCTION_SIZE * signed_field(word, form->offset_shift, form->offset_width);
    }
    return true;
}

uint64_t aarch64_stub_slot(const struct code *code, size_t offset)
{
    uint32_t adrp, load;
    if (!read_word(code, offset, &adrp) || !read_word(code, offset + INSTRUCTION_SIZE, &load) ||
        (adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t pages = signed_field(adrp, 5, 19) << 2 | ((adrp >> 29) & 3);
    uint64_t page = ((code->address + offset) >> PAGE_BITS) + pages;
    return (page << PAGE_BITS) + sizeof(uint64_t) * ((load >> 10) & 0xfff);
}
