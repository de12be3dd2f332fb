/* Finds function starts in .eh_frame_hdr, which even a stripped file has. */
#ifndef COMMON_CODE_UNWOUND_FUNCTIONS_H
#define COMMON_CODE_UNWOUND_FUNCTIONS_H

#include "common/code/survey.h"
#include "common/unwind/eh_frame.h"

/* How many the index at that address lists, if that many fit before `end`; else 0. */
uint32_t unwound_functions_count(struct memory *memory, uintptr_t index, uintptr_t end);

/* Appends those that lie in the survey's code. Its `functions` must have room for `count`. */
void unwound_functions_add(struct survey *survey, struct memory *memory, uintptr_t index,
                           uint32_t count);

/* Whether the entry's first rule has just a return address on the stack. */
bool fde_starts_as_called(const struct fde *fde);

#endif
