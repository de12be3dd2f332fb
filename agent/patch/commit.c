/* Orders the writes to a module's code. Runs in the sender.
 *
 * Every CPU sees the stubs before a relay leads to them, and the relays before a jump does. The
 * code is valid after each single store. */
#include "agent/patch/commit.h"

#include "agent/patch/slots.h"
#include "agent/patch/steps.h"

typedef void step(struct patch_target *target, uint32_t index);

static void take_step(struct patch_target *target, step *for_function, step *for_site)
{
    for (uint32_t i = 0; for_function && i < target->survey.function_count; i++)
        for_function(target, i);
    for (uint32_t i = 0; i < target->survey.site_count; i++)
        for_site(target, i);
    text_synchronize();
}

static void open_slots(struct patch_target *target)
{
    target->slot_group = slots_open_group(&target->survey);
    if (target->slot_group != NO_SLOT_GROUP)
        target->split_calls =
            split_calls_list(&target->survey, slots_thread_offset(target->slot_group));
}

static void write_everything(struct patch_target *target, enum patch_moment moment)
{
    bool counts = false;
    target->may_be_debugged = moment_may_be_debugged();
    target->awaits_debugger = target->is_patched = false;
    for (uint32_t i = 0; i < target->survey.function_count; i++) {
        entry_write_stubs(target, i, moment);
        target->is_patched |= target->functions[i].first != 0;
        counts |= target->functions[i].first && target->functions[i].wants_count;
    }
    if (counts && target->slot_group == NO_SLOT_GROUP && target->survey.site_count)
        open_slots(target);
    if (target->counting_hooks)
        stub_write_hooks(target->region.start, target->counting_hooks, target->split_calls);
    take_step(target, NULL, site_write_stub);
    take_step(target, entry_write_relay, site_write_relay);
    for (uint32_t i = 0; i < target->survey.site_count; i++)
        site_write_early_jump(target, i);
    take_step(target, entry_write_jump, site_write_jump);
}

static int open_target(struct patch_target *target)
{
    int result = text_prepare_synchronizing();
    result = result ? result : text_open(&target->text);
    return result ? result : region_set_writable(&target->region, true);
}

void commit_close(struct patch_target *target)
{
    if (target->text.is_open) {
        region_set_writable(&target->region, false);
        text_close(&target->text);
    }
}

int commit_target(struct patch_target *target, enum patch_moment moment)
{
    int result = open_target(target);
    if (result == 0)
        write_everything(target, moment);
    commit_close(target);
    return result;
}

void commit_clear_idle_relays(struct patch_target *target)
{
    if (open_target(target) == 0)
        take_step(target, entry_clear_idle_relay, site_clear_idle_relay);
    commit_close(target);
}
