/* Turns unwind entries into the functions of a survey. Needs no libc. */
#include "common/code/unwound_functions.h"

#include "common/unwind/cfi.h"

/* The only form of index that linkers write: version 1, with 32-bit fields. */
enum { INDEX_SIGNATURE = 0x3b031b01, INDEX_COUNT = 8, INDEX_PAIRS = 12, PAIR_SIZE = 8 };

bool fde_starts_as_called(const struct fde *fde)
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

uint32_t unwound_functions_count(struct memory *memory, uintptr_t index, uintptr_t end)
{
    if (!index || index >= end || memory_peek(memory, index, sizeof(uint32_t)) != INDEX_SIGNATURE)
        return 0;
    uint32_t count = (uint32_t)memory_peek(memory, index + INDEX_COUNT, sizeof count);
    return count <= (end - index) / PAIR_SIZE ? count : 0;
}

void unwound_functions_add(struct survey *survey, struct memory *memory, uintptr_t index,
                           uint32_t count)
{
    uint64_t lowest = 0;
    for (uintptr_t pair = index + INDEX_PAIRS; count--; pair += PAIR_SIZE) {
        int32_t distance = (int32_t)memory_peek(memory, pair + sizeof distance, sizeof distance);
        struct fde fde;
        if (!eh_frame_read(memory, index + (uintptr_t)distance, &fde))
            continue;
        uint64_t start = fde.function - survey->address;
        if (start < lowest || start >= survey->code_size || !fde.size ||
            fde.size > survey->code_size - start)
            continue;
        struct surveyed_function *function = &survey->functions[survey->function_count++];
        function->start = (uint32_t)start;
        function->size = (uint32_t)fde.size;
        function->unwind_start = (uint32_t)distance;
        function->unwind_end = (uint32_t)(fde.program.end - index);
        function->facts = fde_starts_as_called(&fde) ? FUNCTION_STARTS_AS_CALLED : 0;
        lowest = start + fde.size;
    }
}
