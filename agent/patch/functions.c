/* Lists a loaded module's functions for its survey. Runs in the sender. */
#include "agent/patch/functions.h"

#include "agent/unwind/memory.h"
#include "common/code/unwound_functions.h"

/* -fpatchable-function-entry=18,16 lists the first of these. */
enum { NOPS_BEFORE_ENTRY = 16 };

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

/* The sender has no thread-local storage, so it must never run a stub. Where the agent is linked
 * in, only what was built for counting is known not to be its own. */
static void rule_out(struct patch_target *target)
{
    struct survey *survey = &target->survey;
    bool holds_agent = text_holds(&target->text, (uintptr_t)functions_list, 1);
    for (uint32_t i = 0; i < survey->function_count; i++) {
        struct surveyed_function *function = &survey->functions[i];
        if (!text_holds(&target->text, target_address(target, function->start), function->size))
            function->obstacle = OBSTACLE_NOT_A_FUNCTION;
        else if (holds_agent && !(function->facts & FUNCTION_HAS_NOPS))
            function->obstacle = OBSTACLE_RUNTIME;
    }
}

enum obstacle functions_list(struct patch_target *target)
{
    const struct module *module = target->module;
    struct survey *survey = &target->survey;
    struct memory memory;
    memory_open(&memory, NULL);
    uint32_t count = unwound_functions_count(&memory, module->eh_frame_hdr, module->end);
    if (count + module->patchable_entry_count == 0)
        return OBSTACLE_NO_UNWIND_TABLE;
    target->function_capacity = (uint32_t)(count + module->patchable_entry_count);
    survey->functions = sys_map(target->function_capacity * sizeof *survey->functions);
    if (!survey->functions)
        return OBSTACLE_NO_MEMORY;
    unwound_functions_add(survey, &memory, module->eh_frame_hdr, count);
    add_patchable(target, &memory);
    rule_out(target);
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
        !fde_starts_as_called(&fde))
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
