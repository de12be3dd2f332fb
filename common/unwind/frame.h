/* One frame's registers. Safe wherever its struct memory is. */
#ifndef COMMON_UNWIND_FRAME_H
#define COMMON_UNWIND_FRAME_H

#include "common/unwind/memory.h"

#ifdef __x86_64__
#include "common/unwind/registers_x86_64.h"
#else
#include "common/unwind/registers_aarch64.h"
#endif

/* Registers go by their DWARF numbers. Few are ever needed, so a saved one is not fetched until
 * then: its value is the address of its slot. */
struct frame {
    uintptr_t pc;
    bool interrupted; /* pc is the next instruction to run, and no return address */
    uint32_t known;
    uint32_t saved;
    uint64_t values[REGISTER_COUNT];
};

/* Stacks and code are far apart, so each has a window of its own. */
struct address_space {
    struct memory stack;
    struct memory code;
};

static inline void frame_set(struct frame *frame, unsigned number, uint64_t value)
{
    frame->values[number] = value;
    frame->known |= 1U << number;
    frame->saved &= ~(1U << number);
}

static inline void frame_set_slot(struct frame *frame, unsigned number, uintptr_t slot)
{
    frame->values[number] = slot;
    frame->known |= 1U << number;
    frame->saved |= 1U << number;
}

static inline bool frame_knows(const struct frame *frame, uint64_t number)
{
    return number < REGISTER_COUNT && frame->known >> number & 1;
}

static inline bool frame_get(const struct frame *frame, struct memory *stack, uint64_t number,
                             uint64_t *value)
{
    if (!frame_knows(frame, number))
        return false;
    if (frame->saved >> number & 1)
        return memory_read(stack, frame->values[number], sizeof(*value), value);
    *value = frame->values[number];
    return true;
}

/* An address inside the instruction that the frame is at. */
static inline uintptr_t frame_address(const struct frame *frame)
{
    return frame->pc - !frame->interrupted;
}

#endif
