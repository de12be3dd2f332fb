/* Applies a choice of functions to every patchable module. Runs in the sender. */
#include "agent/sources/counts/switch.h"

#include "agent/modules/modules.h"
#include "agent/settings/settings.h"
#include "agent/sources/counts/patchable.h"

struct choice {
    bool all;
    const uint64_t *ranges;
    size_t range_count;
    const struct module *module;
};

struct counted_module {
    struct patch_module patch;
    long functions;
    bool has_had_choice; /* since it was loaded */
};

DEFINE_PART(module, counted_module, counted_of);

static bool counting_everything, has_been_on;

static bool is_chosen(uintptr_t function, void *context)
{
    const struct choice *choice = context;
    uint64_t address = module_address(choice->module, function);
    for (size_t low = 0, high = choice->range_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < choice->ranges[2 * middle])
            high = middle;
        else if (address >= choice->ranges[2 * middle + 1])
            low = middle + 1;
        else
            return true;
    }
    return choice->all;
}

/* A module that also has -pg would be counted twice. */
static long apply_to(struct module *module, struct choice choice)
{
    if (!module->patchable_entry_count || (module->wire.flags & WIRE_MODULE_HOOKED) ||
        !modules_is_settled(module))
        return 0;
    choice.module = module;
    struct counted_module *state = counted_of(module);
    state->patch =
        (struct patch_module){module->patchable_entries, module->patchable_entry_count,
                              module->text_start, module->text_end, state->patch.trampoline};
    long counted = patch_apply(&state->patch, is_chosen, &choice);
    if (counted >= 0)
        state->functions = counted;
    state->has_had_choice = true;
    return counted;
}

static long apply(struct choice choice)
{
    long total = 0, failure = 0;
    MODULES_EACH (module) {
        long counted = apply_to(module, choice);
        if (counted < 0)
            failure = counted;
        total += counted_of(module)->functions;
    }
    settings[SETTING_COUNT] = total > 0;
    has_been_on |= settings[SETTING_COUNT];
    counting_everything = choice.all && settings[SETTING_COUNT];
    return failure ? failure : total;
}

long counting_all(void)
{
    modules_scan();
    long counted = apply((struct choice){.all = true});
    return counted ? counted : -ENOENT;
}

long counting_none(void)
{
    return apply((struct choice){.all = false});
}

static bool any_is_chosen(struct choice choice)
{
    MODULES_EACH (module)
        for (size_t i = 0;
             module->loaded && module->patchable_entry_count && i < choice.range_count; i++)
            if (WIRE_ADDRESS_MODULE(choice.ranges[2 * i]) == module->wire.id)
                return true;
    return false;
}

long counting_only(const uint64_t *ranges, size_t range_count)
{
    struct choice choice = {.ranges = ranges, .range_count = range_count};
    long counted = any_is_chosen(choice) ? apply(choice) : 0;
    return counted ? counted : -ENOENT;
}

bool counting_has_been_on(void)
{
    return has_been_on;
}

void counting_catch_up(void)
{
    if (!settings[SETTING_COUNT] || modules_dlclose_began())
        return;
    modules_scan();
    MODULES_EACH (module)
        if (counting_everything && !counted_of(module)->has_had_choice)
            apply_to(module, (struct choice){.all = true});
}

void counting_forget_module(struct module *module)
{
    struct counted_module *state = counted_of(module);
    patch_release(&state->patch);
    state->functions = 0;
    state->has_had_choice = false;
}
