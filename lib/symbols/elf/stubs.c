/* Names the stubs of the PLT by the slot that each jumps through, which suits every linker. */
#include "lib/symbols/code/instruction.h"
#include "lib/symbols/elf/candidates.h"
#include "lib/symbols/elf/relocations.h"
#include "lib/symbols/names/names.h"

#define AARCH64_BTI "\x5f\x24\x03\xd5"

/* Below every symbol's, and above an unwind entry's. */
enum { STUB_PENALTY = 1 << 16 };

struct slot {
    uint64_t key;
    const char *name;
};

struct stub_finder {
    struct candidates *candidates;
    TABLE(struct slot) slots;
};

static void read_slots(struct stub_finder *finder, Elf *code)
{
    struct candidates *candidates = finder->candidates;
    for (struct relocation at = {.section.elf = code}; relocation_next(&at);) {
        const struct candidate *resolver =
            at.kind == RELOCATION_INDIRECT
                ? candidates_find(candidates, candidates->list.count, at.target)
                : NULL;
        if (at.kind != RELOCATION_IMPORT && !resolver)
            continue;
        struct slot *slot = TABLE_INTERN(&finder->slots, &at.slot);
        candidates->failed |= !slot;
        if (slot)
            slot->name = resolver ? resolver->name : at.name;
    }
}

static void add_stub(struct stub_finder *finder, const struct code *code, size_t start,
                     uint64_t slot_address)
{
    const struct slot *slot = TABLE_FIND(&finder->slots, &slot_address);
    const char *name = slot ? slot->name : "";
    size_t length = strcspn(name, "@");
    candidates_add(finder->candidates,
                   (struct candidate){
                       .address = code->address + start,
                       .limit = code->address + code->size,
                       .name = name,
                       .name_length = (uint32_t)(length < NAME_MAX_SIZE ? length : NAME_MAX_SIZE),
                       .flags = SYMBOL_STUB | SYMBOL_LOCAL,
                       .penalty = STUB_PENALTY + !slot,
                   });
}

/* A stub starts on a multiple of 8, with no padding before its jump and at most one endbr64 and one
 * move. One that binds lazily goes on after the jump, to end with a jump of another kind. */
static void find_x86_64_stubs(struct stub_finder *finder, const struct code *code)
{
    size_t start = 0;
    struct instruction instruction;
    for (size_t offset = 0; offset < code->size; offset += instruction.size) {
        if (!instruction_decode(&instruction, code, offset))
            instruction.size = 1;
        if (instruction.flow == FLOW_JUMP && instruction.slot)
            add_stub(finder, code, start, instruction.slot);
        if (instruction.flow != FLOW_NEXT)
            start = (offset + instruction.size + 7) & ~(size_t)7;
    }
}

static void find_aarch64_stubs(struct stub_finder *finder, const struct code *code)
{
    for (size_t offset = 0; offset < code->size; offset += 4) {
        uint64_t slot = aarch64_stub_slot(code, offset);
        bool guarded = offset && !memcmp(code->bytes + offset - 4, AARCH64_BTI, 4);
        if (slot)
            add_stub(finder, code, guarded ? offset - 4 : offset, slot);
    }
}

void candidates_from_stubs(struct candidates *candidates, Elf *code)
{
    struct stub_finder finder = {.candidates = candidates};
    read_slots(&finder, code);
    for (struct section section = {.elf = code}; section_next(&section);) {
        if (strncmp(section.name, ".plt", 4) != 0 && strcmp(section.name, ".iplt") != 0)
            continue;
        struct code stubs = {.machine = elf_file_machine(code), .address = section.header.sh_addr};
        stubs.bytes = section_bytes(&section, &stubs.size);
        if (!stubs.bytes)
            continue;
        add_stub(&finder, &stubs, 0, 0);
        if (stubs.machine == EM_X86_64)
            find_x86_64_stubs(&finder, &stubs);
        if (stubs.machine == EM_AARCH64)
            find_aarch64_stubs(&finder, &stubs);
    }
    table_free(&finder.slots);
}
