/* Finds function starts in .eh_frame_hdr, which even a stripped file has. Runs in the sender. */
#include "agent/patch/functions.h"

#include "agent/unwind/memory.h"
#include "common/unwind/cfi.h"

/* The only form of index that linkers write: version 1, with 32-bit fields. */
enum { INDEX_SIGNATURE = 0x3b031b01, INDEX_COUNT = 8, INDEX_PAIRS = 12, PAIR_SIZE = 8 };

/* -fpatchable-function-entry=18,16 lists the first of these. */
enum { NOPS_BEFORE_ENTRY = 16 };

static bool starts_as_called(const struct fde *fde)
{
    struct cfi_row row;
    if (!cfi_find_row(fde, fde->function, &row) || row.is_signal_frame ||
        row.cfa_kind != CFI_IS_OFFSET || row.cfa_register != REGISTER_SP ||
        row.cfa_offset != sizeof(uintptr_t))
        return false;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (row.kinds[number] != (number == row.return_register ? CFI_AT_OFFSET : CFI_SAME))
            return false;
    return true;
}

static void add_unwound(struct patch_target *target, struct memory *memory, uintptr_t pair)
{
    struct survey *survey = &target->survey;
    uintptr_t index = target->module->eh_frame_hdr;
    uintptr_t entry = index + (uintptr_t)(int32_t)memory_peek(memory, pair + 4, sizeof(int32_t));
    const struct surveyed_function *next = survey->functions + survey->function_count;
    uintptr_t lowest =
        target_address(target, survey->function_count ? next[-1].start + next[-1].size : 0);
    struct fde fde;
    if (!eh_frame_read(memory, entry, &fde) || fde.function < lowest ||
        !text_holds(&target->text, fde.function, fde.size))
        return;
    struct surveyed_function *function = &survey->functions[survey->function_count++];
    function->start = (uint32_t)(fde.function - survey->address);
    function->size = (uint32_t)fde.size;
    function->unwind_start = (uint32_t)(entry - index);
    function->unwind_end = (uint32_t)(fde.program.end - index);
    function->facts = starts_as_called(&fde) ? FUNCTION_STARTS_AS_CALLED : 0;
}

static void sort(struct surveyed_function *functions, size_t count)
{
    struct surveyed_function moving;
    for (size_t gap = count / 2; gap; gap = gap == 2 ? 1 : gap * 5 / 11) {
        for (size_t i = gap, at; i < count; i++) {
            bytes_copy(&moving, &functions[i], sizeof moving);
            for (at = i; at >= gap && functions[at - gap].start > moving.start; at -= gap)
                bytes_copy(&functions[at], &functions[at - gap], sizeof moving);
            bytes_copy(&functions[at], &moving, sizeof moving);
        }
    }
}

/* Of a function with no unwind entry, only the NOPs at its start are known. */
static size_t size_of_nops(struct memory *memory, uintptr_t entry)
{
    enum { ENDBR_SIZE = 4 };
    uint64_t bytes = memory_peek(memory, entry, sizeof bytes);
    struct x86_instruction first;
    size_t skipped =
        x86_decode(&first, (const uint8_t *)&bytes, sizeof bytes) && x86_is_endbr(&first)
            ? ENDBR_SIZE
            : 0;
    uint16_t pair = (uint16_t)(bytes >> (8 * skipped));
    return pair == 0x9090 || pair == 0x9066 ? skipped + SHORT_JUMP_SIZE : 0;
}

static void add_patchable(struct patch_target *target, struct memory *memory)
{
    const struct module *module = target->module;
    struct survey *survey = &target->survey;
    uint32_t count = survey->function_count;
    for (size_t i = 0; i < module->patchable_entry_count; i++) {
        uintptr_t entry =
            memory_peek(memory, (uintptr_t)&module->patchable_entries[i], sizeof entry) +
            NOPS_BEFORE_ENTRY;
        uint64_t offset = entry - survey->address;
        struct surveyed_function *function = survey_find(survey, offset);
        size_t size = function ? 0 : size_of_nops(memory, entry);
        if (function && function->start == offset) {
            function->facts |= FUNCTION_HAS_NOPS;
        } else if (size && text_holds(&target->text, entry, size)) {
            function = &survey->functions[count++];
            function->start = (uint32_t)offset;
            function->size = (uint32_t)size;
            function->unwind_end = 1;
            function->facts = FUNCTION_STARTS_AS_CALLED | FUNCTION_HAS_NOPS;
        }
    }
    if (count > survey->function_count)
        sort(survey->functions, count);
    survey->function_count = count;
}

/* The sender has no thread-local storage, so it must never run a stub. */
static void keep_off_the_agent(struct patch_target *target)
{
    struct survey *survey = &target->survey;
    bool holds_agent = text_holds(&target->text, (uintptr_t)functions_list, 1);
    for (uint32_t i = 0; holds_agent && i < survey->function_count; i++)
        if (!(survey->functions[i].facts & FUNCTION_HAS_NOPS))
            survey->functions[i].obstacle = OBSTACLE_RUNTIME;
}

enum obstacle functions_list(struct patch_target *target)
{
    const struct module *module = target->module;
    struct survey *survey = &target->survey;
    struct memory memory;
    memory_open(&memory, NULL);
    uintptr_t index = module->eh_frame_hdr;
    uint64_t count = index && memory_peek(&memory, index, sizeof(uint32_t)) == INDEX_SIGNATURE
                         ? memory_peek(&memory, index + INDEX_COUNT, sizeof(uint32_t))
                         : 0;
    if (count + module->patchable_entry_count == 0 || count > (module->end - index) / PAIR_SIZE)
        return OBSTACLE_NO_UNWIND_TABLE;
    target->function_capacity = (uint32_t)(count + module->patchable_entry_count);
    survey->functions = sys_map(target->function_capacity * sizeof *survey->functions);
    if (!survey->functions)
        return OBSTACLE_NO_MEMORY;
    for (uint64_t i = 0; i < count; i++)
        add_unwound(target, &memory, index + INDEX_PAIRS + i * PAIR_SIZE);
    add_patchable(target, &memory);
    keep_off_the_agent(target);
    return survey->function_count ? OBSTACLE_NONE : OBSTACLE_NO_UNWIND_TABLE;
}

enum obstacle functions_list_one(struct patch_target *target, uintptr_t function)
{
    struct survey *survey = &target->survey;
    struct memory memory;
    struct fde fde;
    memory_open(&memory, NULL);
    if (!eh_frame_find(&memory, target->module->eh_frame_hdr, function, &fde) ||
        fde.function != function || !text_holds(&target->text, function, fde.size) ||
        !starts_as_called(&fde))
        return OBSTACLE_NOT_A_FUNCTION;
    survey->functions = sys_map(sizeof *survey->functions);
    if (!survey->functions)
        return OBSTACLE_NO_MEMORY;
    survey->address = function;
    survey->functions->size = survey->code_size = (uint32_t)fde.size;
    survey->functions->unwind_end = 1;
    survey->functions->facts = FUNCTION_STARTS_AS_CALLED;
    survey->function_count = target->function_capacity = 1;
    return OBSTACLE_NONE;
}
