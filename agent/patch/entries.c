/* Diverts a function at its entry, or else counts it at its taps. Runs in the sender. */
#include "agent/patch/jumps.h"
#include "agent/patch/routes.h"
#include "agent/patch/steps.h"

static uintptr_t jump_address(const struct patch_target *target,
                              const struct surveyed_function *plan)
{
    return target_address(target, plan->start + plan->jump_at);
}

static struct long_jump long_jump_of(const struct patch_target *target,
                                     const struct surveyed_function *plan)
{
    if (plan->relay.offset)
        return (struct long_jump){target_address(target, plan->relay.offset), plan->relay.original,
                                  false};
    return (struct long_jump){jump_address(target, plan), plan->original + plan->jump_at, false};
}

/* The two bytes at a function that has a relay. */
static uint64_t short_jump_of(const struct patch_target *target,
                              const struct surveyed_function *plan, bool on)
{
    return on ? stub_jump(jump_address(target, plan), target_address(target, plan->relay.offset),
                          SHORT_JUMP_SIZE)
              : text_read((uintptr_t)plan->original + plan->jump_at, SHORT_JUMP_SIZE);
}

static bool short_jump_is(const struct patch_target *target, const struct surveyed_function *plan,
                          bool on)
{
    return text_read(jump_address(target, plan), SHORT_JUMP_SIZE) ==
           short_jump_of(target, plan, on);
}

static enum obstacle check_entry(const struct patch_target *target,
                                 const struct surveyed_function *plan, enum patch_moment moment)
{
    if (!plan->jump_size)
        return OBSTACLE_NO_ROOM;
    bool is_diverted = plan->relay.offset ? short_jump_is(target, plan, true)
                                          : jump_stub(target, long_jump_of(target, plan)) != 0;
    if ((plan->facts & FUNCTION_NEEDS_NO_THREADS) && !is_diverted && moment != PATCH_AT_START)
        return OBSTACLE_ONLY_AT_START;
    const uint8_t *code = (const uint8_t *)target_address(target, plan->start);
    for (size_t i = 0; i < GREATER(plan->moved_size, (size_t)plan->jump_at + plan->jump_size); i++)
        if (code[i] != plan->original[i] && !(is_diverted && i - plan->jump_at < plan->jump_size))
            return OBSTACLE_CHANGED;
    return jump_is_ours_or_original(target, long_jump_of(target, plan)) ? OBSTACLE_NONE
                                                                        : OBSTACLE_CHANGED;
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

void entry_write_stubs(struct patch_target *target, uint32_t function, enum patch_moment moment)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    struct function_state *state = &target->functions[function];
    if (state->first || state->uses_taps) { /* untouched pages take no memory */
        state->first = 0;
        state->uses_taps = false;
    }
    if (!state->wants_count && !has_hook(state))
        return;
    if (moment == PATCH_AT_START)
        set_taps(target, plan, false);
    state->obstacle = check_entry(target, plan, moment);
    if (!state->obstacle && !(state->first = routes_first(target, function)))
        state->obstacle = OBSTACLE_NO_MEMORY;
    if (state->wants_count && plan->tap_count &&
        (state->obstacle == OBSTACLE_NO_ROOM || state->obstacle == OBSTACLE_ONLY_AT_START)) {
        enum obstacle obstacle = write_tap_stubs(target, function);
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
    if (plan->relay.offset && !jump_set(target, long_jump_of(target, plan), state->first))
        give_up(state);
}

static bool set_short_jump(struct patch_target *target, const struct surveyed_function *plan,
                           bool on)
{
    if (short_jump_is(target, plan, on))
        return true;
    target->has_idle_relays |= !on;
    return text_replace(jump_address(target, plan), SHORT_JUMP_SIZE,
                        short_jump_of(target, plan, !on), short_jump_of(target, plan, on));
}

void entry_write_jump(struct patch_target *target, uint32_t function)
{
    const struct surveyed_function *plan = &target->survey.functions[function];
    struct function_state *state = &target->functions[function];
    if (state->newest_stub) {
        bool is_set = plan->relay.offset
                          ? set_short_jump(target, plan, state->first)
                          : jump_set(target, long_jump_of(target, plan), state->first);
        if (!is_set && state->first)
            give_up(state);
    }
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
    const struct surveyed_function *plan = &target->survey.functions[function];
    if (plan->relay.offset && short_jump_is(target, plan, false))
        jump_set(target, long_jump_of(target, plan), 0);
}
