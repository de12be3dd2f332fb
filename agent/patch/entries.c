/* Diverts a function at its entry, or else counts it at its taps. Runs in the sender. */
#include "agent/patch/overlays.h"
#include "agent/patch/routes.h"
#include "agent/patch/steps.h"

/* Bytes of code that hold one of two values. */
struct choice {
    uintptr_t address;
    size_t size; /* 0 if the function has no such bytes */
    uint64_t original;
    uint64_t ours; /* 0 until it is known */
};

static bool choice_is(struct choice choice, bool ours)
{
    return choice.size && (!ours || choice.ours) &&
           text_read(choice.address, choice.size) == (ours ? choice.ours : choice.original);
}

static bool choice_set(struct choice choice, bool ours)
{
    return choice_is(choice, ours) ||
           (choice.ours &&
            text_replace(choice.address, choice.size, ours ? choice.original : choice.ours,
                         ours ? choice.ours : choice.original));
}

/* The jump at a function, unless that leads straight to a stub. */
static struct choice head_of(const struct patch_target *target, uint32_t function)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    uintptr_t address = target_address(target, plan->start + plan->jump_at);
    size_t size = plan->relay.offset || needs_overlay(plan) ? plan->jump_size : 0;
    return (struct choice){
        address, size, text_read((uintptr_t)plan->original + plan->jump_at, size),
        plan->relay.offset ? stub_jump(address, target_address(target, plan->relay.offset), size)
                           : target->functions[function].overlay};
}

static struct choice donor_of(const struct patch_target *target, uint32_t function)
{
    const struct relay *relay = &target->survey.functions[function].relay;
    return (struct choice){target_address(target, relay->offset - RELAY_IN_DONOR), DONATED_SIZE,
                           text_read((uintptr_t)relay->original, DONATED_SIZE),
                           target->functions[function].overlay};
}

/* The jump that leads to the function's first stub. A landing has no other bytes to go back to. */
static struct long_jump long_jump_of(const struct patch_target *target, uint32_t function)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    uintptr_t landing = target->region.start + target->functions[function].landing;
    if (needs_overlay(plan))
        return (struct long_jump){landing, (const uint8_t *)landing, false};
    if (plan->relay.offset)
        return (struct long_jump){target_address(target, plan->relay.offset), plan->relay.original,
                                  false};
    return (struct long_jump){target_address(target, plan->start + plan->jump_at),
                              plan->original + plan->jump_at, false};
}

static bool is_donor_intact(const struct patch_target *target, uint32_t function)
{
    const struct relay *relay = &target->survey.functions[function].relay;
    struct choice donor = donor_of(target, function);
    return (choice_is(donor, false) || choice_is(donor, true)) &&
           bytes_equal((const void *)(donor.address + DONATED_SIZE), relay->original + DONATED_SIZE,
                       relay->donor_size - DONATED_SIZE);
}

static enum obstacle check_entry(const struct patch_target *target, uint32_t function,
                                 enum patch_moment moment)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    if (!plan->jump_size)
        return OBSTACLE_NO_ROOM;
    struct choice head = head_of(target, function);
    struct long_jump jump = long_jump_of(target, function);
    bool is_diverted = head.size ? choice_is(head, true) : jump_stub(target, jump) != 0;
    if ((plan->facts & FUNCTION_NEEDS_NO_THREADS) && !is_diverted && moment != PATCH_AT_START)
        return OBSTACLE_ONLY_AT_START;
    const uint8_t *code = (const uint8_t *)target_address(target, plan->start);
    for (size_t i = 0; i < GREATER(plan->moved_size, (size_t)plan->jump_at + plan->jump_size); i++)
        if (code[i] != plan->original[i] && !(is_diverted && i - plan->jump_at < plan->jump_size))
            return OBSTACLE_CHANGED;
    bool is_intact = plan->relay.donor_size ? is_donor_intact(target, function)
                                            : jump_is_ours_or_original(target, jump);
    return is_intact ? OBSTACLE_NONE : OBSTACLE_CHANGED;
}

static struct long_jump tap_jump(const struct patch_target *target, uint32_t tap)
{
    const struct tap *plan = &target->survey.taps[tap];
    return (struct long_jump){target_address(target, plan->offset), plan->original, plan->is_call};
}

static enum obstacle write_tap_stubs(struct patch_target *target, uint32_t function)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    for (uint32_t tap = plan->first_tap; tap < plan->first_tap + plan->tap_count; tap++) {
        struct long_jump jump = tap_jump(target, tap);
        if (!jump_is_ours_or_original(target, jump) ||
            !bytes_equal((const void *)(jump.address + LONG_JUMP_SIZE),
                         jump.original + LONG_JUMP_SIZE,
                         target->survey.taps[tap].size - LONG_JUMP_SIZE))
            return OBSTACLE_CHANGED;
        if (!routes_tap(target, function, tap))
            return OBSTACLE_NO_MEMORY;
    }
    return OBSTACLE_NONE;
}

static bool set_taps(struct patch_target *target, const struct surveyed_function *plan, bool on)
{
    bool all = true;
    for (uint32_t tap = plan->first_tap; tap < plan->first_tap + plan->tap_count; tap++)
        if (target->tap_stubs[tap])
            all &= jump_set(target, tap_jump(target, tap), on ? target->tap_stubs[tap] : 0);
    return all;
}

/* A debugger that has set a breakpoint inside a jump has changed nothing, and cannot be seen. It
 * will write back the byte that it found, so the jump stays until the debugger has gone. */
static bool must_outlast_debugger(struct patch_target *target, uint32_t function)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    bool stays =
        plan->breakable && choice_is(head_of(target, function), true) && target->may_be_debugged;
    target->awaits_debugger |= stays;
    return stays;
}

static enum obstacle write_entry_stubs(struct patch_target *target, uint32_t function)
{
    struct function_state *state = &target->functions[function];
    state->first = routes_first(target, function);
    if (state->first && needs_overlay(&target->survey.functions[function]) &&
        !overlay_prepare(target, function))
        state->first = 0;
    return state->first ? OBSTACLE_NONE : OBSTACLE_NO_MEMORY;
}

void entry_write_stubs(struct patch_target *target, uint32_t function, enum patch_moment moment)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    struct function_state *state = &target->functions[function];
    if (state->first || state->uses_taps) { /* untouched pages take no memory */
        state->first = 0;
        state->uses_taps = false;
    }
    if (!state->wants_count && !has_hook(state) && !must_outlast_debugger(target, function))
        return;
    if (moment == PATCH_AT_START)
        set_taps(target, plan, false);
    enum obstacle obstacle = check_entry(target, function, moment);
    state->obstacle = obstacle ? obstacle : write_entry_stubs(target, function);
    if (state->wants_count && plan->tap_count &&
        (obstacle == OBSTACLE_NO_ROOM || obstacle == OBSTACLE_ONLY_AT_START)) {
        obstacle = write_tap_stubs(target, function);
        state->uses_taps = !obstacle;
        state->obstacle = obstacle ? obstacle : state->obstacle;
    }
}

static void give_up(struct function_state *state)
{
    state->first = 0;
    state->uses_taps = false;
    state->obstacle = OBSTACLE_CHANGED;
}

void entry_write_relay(struct patch_target *target, uint32_t function)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    struct function_state *state = &target->functions[function];
    if (!state->first)
        return;
    for (unsigned layer = 0; layer < PATCH_LAYERS; layer++)
        if (state->hooks[layer])
            state->hooks[layer]->next =
                target->region.start + routes_after(target, function, layer);
    if (head_of(target, function).size &&
        (!jump_set(target, long_jump_of(target, function), state->first) ||
         (plan->relay.donor_size && !choice_set(donor_of(target, function), true))))
        give_up(state);
}

static bool set_entry(struct patch_target *target, uint32_t function, uint32_t stub)
{
    struct choice head = head_of(target, function);
    if (!head.size)
        return jump_set(target, long_jump_of(target, function), stub);
    target->has_idle_relays |=
        !stub && target->survey.functions[function].relay.offset && choice_is(head, true);
    return choice_set(head, stub != 0);
}

void entry_write_jump(struct patch_target *target, uint32_t function)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    struct function_state *state = &target->functions[function];
    if (state->newest_stub && !set_entry(target, function, state->first) && state->first)
        give_up(state);
    if (state->uses_taps && !set_taps(target, plan, true))
        give_up(state);
    if (!state->uses_taps)
        set_taps(target, plan, false);
    for (unsigned layer = 0; layer < PATCH_LAYERS; layer++)
        if (state->hooks[layer])
            state->hooks[layer]->obstacle = state->obstacle;
}

/* A debugger that has put a breakpoint over a short jump will put the jump back. */
void entry_clear_idle_relay(struct patch_target *target, uint32_t function)
{
    const struct relay *relay = &target->survey.functions[function].relay;
    if (!relay->offset || !target->functions[function].newest_stub ||
        !choice_is(head_of(target, function), false) || target_keeps_relay(target, relay->offset))
        return;
    if (relay->donor_size)
        choice_set(donor_of(target, function), false);
    else
        jump_set(target, long_jump_of(target, function), 0);
}
