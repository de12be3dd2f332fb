/* Sets and clears long jumps. Runs in the sender. */
#include "agent/patch/jumps.h"

static uint64_t as_jump_or_call(struct long_jump jump, uint64_t bytes)
{
    return jump.is_call ? stub_swap_jump_and_call(bytes) : bytes;
}

static uint32_t stub_in(const struct patch_target *target, struct long_jump jump, uint64_t bytes)
{
    uintptr_t stub = x86_long_jump_target(jump.address, as_jump_or_call(jump, bytes));
    return region_holds(&target->region, stub) ? (uint32_t)(stub - target->region.start) : 0;
}

static uint64_t original_of(struct long_jump jump)
{
    return text_read((uintptr_t)jump.original, LONG_JUMP_SIZE);
}

uint32_t jump_stub(const struct patch_target *target, struct long_jump jump)
{
    return stub_in(target, jump, text_read(jump.address, LONG_JUMP_SIZE));
}

bool jump_is_ours_or_original(const struct patch_target *target, struct long_jump jump)
{
    return text_read(jump.address, LONG_JUMP_SIZE) == original_of(jump) || jump_stub(target, jump);
}

bool jump_set(const struct patch_target *target, struct long_jump jump, uint32_t stub)
{
    uint64_t bytes = text_read(jump.address, LONG_JUMP_SIZE);
    uint64_t to_stub = stub_jump(jump.address, target->region.start + stub, LONG_JUMP_SIZE);
    return (bytes == original_of(jump) || stub_in(target, jump, bytes)) &&
           text_replace(jump.address, LONG_JUMP_SIZE, bytes,
                        stub ? as_jump_or_call(jump, to_stub) : original_of(jump));
}
