/* Applies a choice of functions to every patchable module. Runs in the sender. */
#include "agent/count/switch.h"

#include "agent/mode.h"
#include "agent/modules/modules.h"

struct choice {
    bool all;
    const uint64_t *ranges;
    size_t range_count;
    const struct module *module;
};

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
    if (!module->patch.site_count || (module->wire.flags & WIRE_MODULE_HOOKED) ||
        !modules_is_settled(module))
        return 0;
    choice.module = module;
    long counted = patch_apply(&module->patch, is_chosen, &choice);
    if (counted >= 0)
        module->counted = counted;
    module->patch_due = false;
    return counted;
}

static long apply(struct choice choice)
{
    long total = 0, failure = 0;
    MODULES_EACH (module) {
        long counted = apply_to(module, choice);
        if (counted < 0)
            failure = counted;
        total += module->counted;
    }
    mode.counting = total > 0;
    has_been_on |= mode.counting;
    counting_everything = choice.all && mode.counting;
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
        for (size_t i = 0; module->loaded && module->patch.site_count && i < choice.range_count;
             i++)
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
    if (!mode.counting)
        return;
    modules_scan();
    MODULES_EACH (module)
        if (counting_everything && module->patch_due)
            apply_to(module, (struct choice){.all = true});
}
