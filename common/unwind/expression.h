/* Evaluates the DWARF expressions found in call frame information. Signal handler or sender. */
#ifndef COMMON_UNWIND_EXPRESSION_H
#define COMMON_UNWIND_EXPRESSION_H

#include "common/unwind/frame.h"

/* `block` is the address of the expression's length. `first`, unless NULL, is pushed beforehand. */
bool expression_evaluate(struct address_space *space, const struct frame *frame, uintptr_t block,
                         const uint64_t *first, uint64_t *result);

#endif
