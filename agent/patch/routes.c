/* Finds or writes stubs. Runs in the sender. */
#include "agent/patch/routes.h"

#include "agent/patch/slots.h"

/* The site that ends the function's moved instructions, if they end with a tail jump. */
static bool find_moved_site(const struct survey *survey, uint32_t function, uint32_t *site)
{
    uint32_t end = survey->functions[function].start + survey->functions[function].moved_size;
    if (!(survey->functions[function].facts & FUNCTION_MOVES_A_SITE))
        return false;
    *site = 0;
    for (uint32_t count = survey->site_count; count > 1; count -= count / 2)
        if (survey->sites[*site + count / 2].end <= end)
            *site += count / 2;
    return survey->sites[*site].end == end;
}

static uintptr_t entry_of(const struct patch_target *target, uint32_t function)
{
    return target_address(target, target->survey.functions[function].start);
}

static uintptr_t address_of(const struct patch_target *target, uint32_t stub)
{
    return stub ? target->region.start + stub : 0;
}

/* A moved tail jump goes through a stub that is sent on as the site itself would be. */
static uint32_t stand_in_for_site(struct patch_target *target, uint32_t site)
{
    struct site_state *state = &target->sites[site];
    struct stub *stub = region_next(&target->region);
    if (!state->jump && stub)
        state->jump = region_keep(
            &target->region, stub_write_jump(stub, (uintptr_t)stub,
                                             entry_of(target, target->survey.sites[site].callee)));
    return state->jump;
}

static struct stub_function describe(struct patch_target *target, uint32_t function)
{
    uint32_t site;
    bool has_tail_jump = find_moved_site(&target->survey, function, &site);
    return (struct stub_function){
        entry_of(target, function),
        &target->survey.functions[function],
        has_tail_jump ? address_of(target, stand_in_for_site(target, site)) : 0,
        address_of(target, target->functions[function].original),
    };
}

static uint32_t find_or_write(struct patch_target *target, uint32_t function,
                              const struct stub_route *route)
{
    struct region *region = &target->region;
    struct function_state *state = &target->functions[function];
    struct stub_function described = describe(target, function);
    struct stub wanted, *stub;
    for (uint32_t known = state->newest_stub; known; known = region->older[known / STUB_SIZE])
        if (stub_write_route(&wanted, region->start + known, region->start, &described, route) &&
            bytes_equal(&wanted, (const void *)(region->start + known), sizeof wanted))
            return known;
    if (!(stub = region_next(region)))
        return 0;
    uint32_t written = region_keep(
        region, stub_write_route(stub, (uintptr_t)stub, region->start, &described, route));
    if (written) {
        region->older[written / STUB_SIZE] = state->newest_stub;
        state->newest_stub = written;
    }
    return written;
}

/* Most stubs have room for the moved instructions, and need no stub that has only those. */
static bool add_original(struct patch_target *target, uint32_t function)
{
    struct function_state *state = &target->functions[function];
    if (!state->original)
        state->original = find_or_write(target, function, &(struct stub_route){0});
    return state->original != 0;
}

static struct stub_route route_from(const struct function_state *state, unsigned layer)
{
    for (; layer < PATCH_LAYERS; layer++)
        if (state->hooks[layer])
            return (struct stub_route){.hook = (uintptr_t)state->hooks[layer]->code,
                                       .tag = state->hooks[layer]->tag};
    return (struct stub_route){0};
}

uint32_t routes_after(struct patch_target *target, uint32_t function, enum patch_layer layer)
{
    struct stub_route route = route_from(&target->functions[function], layer + 1U);
    return find_or_write(target, function, &route);
}

/* 0 unless the function's only hook has a guard that can be copied. */
static uint32_t write_guarded(struct patch_target *target, uint32_t function)
{
    const struct function_state *state = &target->functions[function];
    const struct patch_hook *hook = NULL;
    for (unsigned layer = 0; layer < PATCH_LAYERS; layer++) {
        if (hook && state->hooks[layer])
            return 0;
        hook = hook ? hook : state->hooks[layer];
    }
    if (!hook || !hook->guard || !add_original(target, function))
        return 0;
    bool at_jump =
        !state->wants_count && stub_can_guard_at_jump(&target->survey.functions[function]);
    struct stub_route exit = {
        .is_first = at_jump, .hook = (uintptr_t)hook->guard->exit, .tag = hook->tag};
    struct stub_route route = {.is_first = true,
                               .counts = state->wants_count,
                               .guard = hook->guard,
                               .guard_value = hook->guard_value,
                               .guards_at_jump = at_jump,
                               .guard_exit =
                                   address_of(target, find_or_write(target, function, &exit))};
    return route.guard_exit ? find_or_write(target, function, &route) : 0;
}

uint32_t routes_first(struct patch_target *target, uint32_t function)
{
    const struct function_state *state = &target->functions[function];
    for (unsigned layer = 0; layer < PATCH_LAYERS; layer++)
        if (state->hooks[layer] && !routes_after(target, function, layer))
            return 0;
    struct stub_route route = route_from(state, 0);
    route.is_first = true;
    route.counts = state->wants_count;
    uint32_t stub = write_guarded(target, function);
    stub = stub ? stub : find_or_write(target, function, &route);
    return stub || !add_original(target, function) ? stub : find_or_write(target, function, &route);
}

static uint32_t write_site(struct patch_target *target, uint32_t site)
{
    struct stub_function callee = describe(target, target->survey.sites[site].callee);
    struct stub_slot slot = {slots_thread_offset(target->slot_group), site};
    struct stub *stub = region_next(&target->region);
    return stub
               ? region_keep(&target->region, stub_write_site(stub, (uintptr_t)stub,
                                                              target->region.start, &callee, &slot))
               : 0;
}

uint32_t routes_site(struct patch_target *target, uint32_t site)
{
    struct site_state *state = &target->sites[site];
    if (!state->stub)
        state->stub = write_site(target, site);
    if (!state->stub && add_original(target, target->survey.sites[site].callee))
        state->stub = write_site(target, site);
    return state->stub;
}

uint32_t routes_tap(struct patch_target *target, uint32_t function, uint32_t tap)
{
    const struct tap *plan = &target->survey.taps[tap];
    struct stub *stub = region_next(&target->region);
    if (!target->tap_stubs[tap] && stub)
        target->tap_stubs[tap] =
            region_keep(&target->region, stub_write_tap(stub, (uintptr_t)stub, target->region.start,
                                                        entry_of(target, function), plan,
                                                        target_address(target, plan->offset)));
    return target->tap_stubs[tap];
}
