/* Follows a function's first instructions for as long as they can be taken back. Safe everywhere.
 *
 * A jump may then replace any one of them: the stub takes back those before it, and so stands at
 * the function's entry again. That is how a function that begins with one-byte pushes is patched
 * without replacing two instructions at once. */
#ifndef COMMON_CODE_PROLOGUE_H
#define COMMON_CODE_PROLOGUE_H

#include "common/code/x86_64.h"

enum { PROLOGUE_MOST_RELOADS = 3 };

/* The sets have a bit for each register. */
struct prologue {
    uint32_t depth;         /* how far the stack pointer has moved down */
    bool has_frame;         /* `leave` would return to the entry's %rsp and %rbp */
    uint16_t needed;        /* the entry's value has been read */
    uint16_t written;       /* and the entry's value is gone */
    uint16_t reloaded;      /* of those, the ones to be fetched back from their slots */
    uint32_t pushed_at[16]; /* the depth of the slot with the entry's value, or 0 */
};

void prologue_start(struct prologue *prologue);

/* Adds the next instruction. False if it cannot be taken back, which spoils `prologue`. */
bool prologue_add(struct prologue *prologue, const struct x86_instruction *instruction);

/* Whether it does the same when it is rewritten for another address. */
bool instruction_can_move(const struct x86_instruction *instruction);

/* Whether it uses a pointer or a divisor that the program may have got wrong. */
bool instruction_may_fault(const struct x86_instruction *instruction);

#endif
