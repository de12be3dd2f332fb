/* Finds places for stubs that suit a jump's fixed bytes. Runs in the sender. */
#include "agent/patch/overlays.h"

/* The free places to which a jump can lead, if the masked bits of its displacement are `bits`. */
struct search {
    uintptr_t jump_end;
    uint16_t mask;
    uint16_t bits;
    size_t last_offset; /* in a stub */

    size_t turn;
    uint16_t other_bits;
};

/* Each block adds one to the next byte of a displacement, and so to the offset of a donor's
 * landing. Blocks that are taken one after the other are half a stub apart in that. */
static uintptr_t next_place(const struct region *region, struct search *search)
{
    enum { BLOCK_STRIDE = STUB_SIZE / 2 + 1 };
    while (search->turn < region->block_count) {
        uintptr_t block = region_block(region, search->turn * BLOCK_STRIDE % region->block_count);
        uintptr_t place =
            block + (uint16_t)(search->jump_end + (search->bits | search->other_bits) - block);
        search->other_bits = (uint16_t)(((search->other_bits | search->mask) + 1) & ~search->mask);
        search->turn += !search->other_bits;
        if (place % STUB_SIZE <= search->last_offset && !stub_at(place)->origin.function)
            return place;
    }
    return 0;
}

static uintptr_t write_landing(struct patch_target *target, uint32_t function, uintptr_t jump_end,
                               uint16_t mask, uint16_t bits)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    struct function_state *state = &target->functions[function];
    struct search search = {jump_end, mask, bits, LAST_LANDING_OFFSET, 0, 0};
    uintptr_t landing = next_place(&target->region, &search);
    if (!landing ||
        !stub_write_landing(landing, target_address(target, plan->start + plan->jump_at),
                            target->region.start + state->first))
        return 0;
    state->landing = (uint32_t)(landing - target->region.start);
    return landing;
}

static uint64_t prepare_over_several(struct patch_target *target, uint32_t function)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    uintptr_t start = target_address(target, plan->start + plan->jump_at);
    uint16_t mask = (plan->breakable & 1 ? 0x00ff : 0) | (plan->breakable & 2 ? 0xff00 : 0);
    uintptr_t landing = write_landing(target, function, start + plan->jump_size, mask,
                                      X86_BREAKPOINT * 0x0101 & mask);
    return landing ? stub_jump(start, landing, plan->jump_size) : 0;
}

/* The relay's opcode is the second byte of the donor's displacement, and the two bytes after that
 * belong to both. */
static uint64_t prepare_donor(struct patch_target *target, uint32_t function)
{
    const struct relay *relay = &target->survey.functions[function].relay;
    uintptr_t start = target_address(target, relay->offset), donor = start - RELAY_IN_DONOR;
    struct search search = {donor + LONG_JUMP_SIZE, 0xff00, X86_LONG_JUMP << 8, 0, 0, 0};
    for (uintptr_t stub; (stub = next_place(&target->region, &search));) {
        uint16_t shared = (uint16_t)((stub - search.jump_end) >> 16);
        if ((start + LONG_JUMP_SIZE + shared) % STUB_SIZE > LAST_LANDING_OFFSET)
            continue;
        uintptr_t landing =
            stub_write_moved(stub, donor, relay->original, relay->donor_size)
                ? write_landing(target, function, start + LONG_JUMP_SIZE, UINT16_MAX, shared)
                : 0;
        return landing ? stub_jump(donor, stub, LONG_JUMP_SIZE) |
                             stub_jump(start, landing, LONG_JUMP_SIZE) << 8 * RELAY_IN_DONOR
                       : 0;
    }
    return 0;
}

bool overlay_prepare(struct patch_target *target, uint32_t function)
{
    struct function_state *state = &target->functions[function];
    if (!state->overlay)
        state->overlay = target->survey.functions[function].relay.donor_size
                             ? prepare_donor(target, function)
                             : prepare_over_several(target, function);
    return state->overlay != 0;
}
