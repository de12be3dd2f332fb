/* Applies a choice of functions to every patchable module. Runs in the sender. */
#include "agent/sources/counts/switch.h"

#include "agent/modules/modules.h"
#include "agent/patch/patch.h"
#include "agent/patch/relays.h"
#include "agent/settings/settings.h"

extern const struct stub_hooks counting_hooks;

struct choice {
    bool all;
    const uint64_t *ranges;
    size_t range_count;
    const struct module *module;
};

struct counted_module {
    bool has_been_patched;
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
static void choose_in(struct module *module, struct choice choice)
{
    bool is_wanted = (choice.all || choice.range_count) && module->patchable_entry_count &&
                     !(module->wire.flags & WIRE_MODULE_HOOKED);
    struct counted_module *state = counted_of(module);
    choice.module = module;
    state->has_been_patched |= is_wanted;
    state->has_had_choice =
        patch_choose_counted(module, &counting_hooks, is_wanted ? is_chosen : NULL, &choice) !=
        OBSTACLE_LOADING;
}

static void add_up(const struct counted_function *function, void *total)
{
    *(long *)total += !function->obstacle;
}

static long apply(struct choice choice)
{
    long total = 0;
    MODULES_EACH (module)
        if (module->loaded)
            choose_in(module, choice);
    int result = stubs_exist() ? patch_commit() : -ENOTSUP;
    if (result < 0 && (choice.all || choice.range_count)) {
        MODULES_EACH (module)
            choose_in(module, (struct choice){0});
        patch_commit();
        counting_forget();
        return result;
    }
    relays_try_to_clear(RELAYS_PATIENCE_NS);
    MODULES_EACH (module)
        patch_visit_counted(module, add_up, &total);
    settings[SETTING_COUNT] = total > 0;
    has_been_on |= settings[SETTING_COUNT];
    counting_everything = choice.all && settings[SETTING_COUNT];
    return total;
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

bool counting_has_patched(const struct module *module)
{
    return counted_of(module)->has_been_patched;
}

void counting_forget(void)
{
    settings[SETTING_COUNT] = counting_everything = false;
}

void counting_catch_up(void)
{
    if (!settings[SETTING_COUNT] || modules_dlclose_began())
        return;
    modules_scan();
    MODULES_EACH (module)
        if (counting_everything && module->loaded && !counted_of(module)->has_had_choice)
            choose_in(module, (struct choice){.all = true});
    patch_commit();
}

void counting_forget_module(struct module *module)
{
    counted_of(module)->has_had_choice = false;
}
