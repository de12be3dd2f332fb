/* Sends direct calls to stubs of their own, which count faster than an entry can and know the true
 * caller of a tail jump. Runs in the sender. */
#include "agent/patch/jumps.h"
#include "agent/patch/routes.h"
#include "agent/patch/steps.h"

/* Its stub passes by the entry, and so by any hook. */
static bool wants_stub(const struct patch_target *target, const struct call_site *site)
{
    const struct function_state *callee = &target->functions[site->callee];
    return callee->first && callee->wants_count && !has_hook(callee) &&
           target->slot_group != NO_SLOT_GROUP && !site_is_split(&target->survey, site);
}

static uintptr_t callee_of(const struct patch_target *target, const struct call_site *site)
{
    return target_address(target, target->survey.functions[site->callee].start);
}

static struct long_jump relay_of(const struct patch_target *target, const struct call_site *site)
{
    return (struct long_jump){target_address(target, site->relay), site->relay_original, false};
}

static uint64_t displacement(uintptr_t end, size_t size, uintptr_t to)
{
    return (to - end) & (UINT64_MAX >> (64 - 8 * size));
}

static bool leads_to(uintptr_t end, size_t size, uintptr_t to)
{
    return text_read(end - size, size) == displacement(end, size, to);
}

/* Changes the displacement that ends at `end`, if it leads where it should. */
static bool redirect(uintptr_t end, size_t size, uintptr_t from, uintptr_t to)
{
    return leads_to(end, size, from) &&
           text_replace(end - size, size, displacement(end, size, from),
                        displacement(end, size, to));
}

void site_write_stub(struct patch_target *target, uint32_t index)
{
    if (wants_stub(target, &target->survey.sites[index]))
        routes_site(target, index);
}

void site_write_relay(struct patch_target *target, uint32_t index)
{
    const struct call_site *site = &target->survey.sites[index];
    if (site->relay && target->sites[index].stub && wants_stub(target, site))
        jump_set(target, relay_of(target, site), target->sites[index].stub);
}

void site_write_jump(struct patch_target *target, uint32_t index)
{
    const struct call_site *site = &target->survey.sites[index];
    const struct site_state *state = &target->sites[index];
    if (!state->stub || (site->is_moved && !state->jump))
        return;
    uintptr_t end = target_address(target, site->end), to = target->region.start + state->stub;
    size_t size = site->displacement_size;
    bool on = wants_stub(target, site);
    if (site->is_moved) {
        end = target->region.start + state->jump + LONG_JUMP_SIZE;
        size = sizeof(int32_t);
    } else if (site->relay) {
        on = on && jump_stub(target, relay_of(target, site)) == state->stub;
        to = target_address(target, site->relay);
    }
    if (on)
        redirect(end, size, callee_of(target, site), to);
    else if (redirect(end, size, to, callee_of(target, site)) && site->relay)
        target->has_idle_relays = true;
}

/* Calls that came by the entry meanwhile would fill the thread's table of arcs for nothing. */
void site_write_early_jump(struct patch_target *target, uint32_t index)
{
    if (wants_stub(target, &target->survey.sites[index]))
        site_write_jump(target, index);
}

void site_clear_idle_relay(struct patch_target *target, uint32_t index)
{
    const struct call_site *site = &target->survey.sites[index];
    if (site->relay && leads_to(target_address(target, site->end), 1, callee_of(target, site)) &&
        target->sites[index].stub && !target_keeps_relay(target, site->relay))
        jump_set(target, relay_of(target, site), 0);
}
