/* Applies a choice of functions to every module. Runs in the sender. */
#include "agent/sources/counts/switch.h"

#include "agent/base/text.h"
#include "agent/batch/batch.h"
#include "agent/modules/modules.h"
#include "agent/patch/patch.h"
#include "agent/patch/relays.h"
#include "agent/patch/runtimes.h"
#include "agent/settings/settings.h"

extern const struct stub_hooks counting_hooks;

struct choice {
    bool is_usual;
    bool has_executable; /* among the usual */
    bool is_by_name;     /* it may match a module that is yet to come */
    const uint64_t *ranges;
    size_t range_count;
    const struct module *module;
};

struct counted_module {
    bool has_been_patched;
    bool is_known; /* since it was loaded; like the next three */
    bool has_been_noticed;
    bool is_chosen;
    bool has_run_uncounted; /* it was loaded while counting was on */
};

DEFINE_PART(module, counted_module, counted_of);

static struct coverage coverage;
static bool counts_usual, has_been_on;
static _Atomic bool follows_libraries;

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
    return choice->is_usual;
}

static bool has_pg_hook(const struct module *module)
{
    return (module->wire.flags & WIRE_MODULE_HOOKED) || runtime_of(module).is_built_with_pg;
}

static bool is_any_built_for_counting(void)
{
    MODULES_EACH (module)
        if (module->loaded && (module->patchable_entry_count || has_pg_hook(module)))
            return true;
    return false;
}

static bool holds_choice(const struct module *module, const struct choice *choice)
{
    if (choice->is_usual)
        return module->patchable_entry_count ||
               (choice->has_executable && (module->wire.flags & WIRE_MODULE_EXECUTABLE));
    for (size_t i = 0; i < choice->range_count; i++)
        if (WIRE_ADDRESS_MODULE(choice->ranges[2 * i]) == module->wire.id)
            return true;
    return false;
}

static void note_late_start(const struct module *module)
{
    char note[512];
    struct text text = TEXT_IN(note);
    text_add_part(&text, text_base_name(module->path), sizeof note / 2);
    text_add(&text, " was loaded while counting was on, and its calls in about the first half "
                    "second after that may be missing");
    batch_add_note(note);
}

/* Returns an obstacle to the whole module. One that has -pg would be counted twice. */
static enum obstacle choose_in(struct module *module, struct choice choice)
{
    struct counted_module *state = counted_of(module);
    bool is_wanted = holds_choice(module, &choice) && !has_pg_hook(module);
    choice.module = module;
    enum obstacle obstacle =
        patch_choose_counted(module, &counting_hooks, is_wanted ? is_chosen : NULL, &choice);
    if (is_wanted && !obstacle && state->has_run_uncounted)
        note_late_start(module);
    state->has_been_patched |= is_wanted;
    state->is_known = obstacle != OBSTACLE_LOADING;
    state->is_chosen = is_wanted;
    state->has_run_uncounted &= !state->is_known;
    return obstacle;
}

static enum obstacle choose_everywhere(struct choice choice)
{
    enum obstacle found = OBSTACLE_NONE;
    MODULES_EACH (module) {
        enum obstacle obstacle = module->loaded ? choose_in(module, choice) : OBSTACLE_NONE;
        found = obstacle && (!found || found == OBSTACLE_RUNTIME) ? obstacle : found;
    }
    return found;
}

static long apply(struct choice choice)
{
    enum obstacle obstacle = choose_everywhere(choice);
    int result = obstacle == OBSTACLE_OTHER_CPU ? -ENOTSUP : patch_commit();
    if (result < 0) {
        choose_everywhere((struct choice){0});
        patch_commit();
    }
    coverage = coverage_renew();
    if (!coverage.counted)
        relays_try_to_clear();
    if (!coverage.counted && !coverage.skipped)
        coverage.obstacle = obstacle;
    settings[SETTING_COUNT] = coverage.counted > 0;
    has_been_on |= settings[SETTING_COUNT];
    counts_usual = choice.is_usual && settings[SETTING_COUNT];
    follows_libraries = settings[SETTING_COUNT] || (choice.is_by_name && result == 0);
    return result < 0 ? result : (long)coverage.counted;
}

/* The executable stays counted when a library that was built for counting joins it. */
long counting_usual(void)
{
    modules_scan();
    const struct module *executable = modules_executable();
    bool keeps_executable = counts_usual && executable && counted_of(executable)->is_chosen;
    long counted = apply((struct choice){
        .is_usual = true, .has_executable = keeps_executable || !is_any_built_for_counting()});
    return counted ? counted : -ENOENT;
}

long counting_only(const uint64_t *ranges, size_t range_count)
{
    long counted =
        apply((struct choice){.is_by_name = true, .ranges = ranges, .range_count = range_count});
    return counted ? counted : -ENOENT;
}

long counting_none(bool awaits_a_match)
{
    return apply((struct choice){.is_by_name = awaits_a_match});
}

struct coverage counting_coverage(void)
{
    return coverage;
}

bool counting_has_been_on(void)
{
    return has_been_on;
}

bool counting_follows_libraries(void)
{
    return follows_libraries;
}

bool counting_has_patched(const struct module *module)
{
    return counted_of(module)->has_been_patched;
}

bool counting_catch_up(bool have_they_run)
{
    if (!follows_libraries || modules_dlclose_began())
        return false;
    bool any_is_chosen = false, any_is_new = false;
    modules_scan();
    MODULES_EACH (module) {
        struct counted_module *state = counted_of(module);
        if (state->is_known || !modules_is_settled(module))
            continue;
        any_is_new |= !state->has_been_noticed;
        state->has_run_uncounted |= have_they_run && !state->has_been_noticed;
        state->has_been_noticed = true;
        if (counts_usual)
            choose_in(module, (struct choice){.is_usual = true});
        any_is_chosen |= state->is_chosen;
    }
    if (any_is_chosen) {
        patch_commit();
        coverage = coverage_renew();
    }
    return any_is_new && !counts_usual;
}

void counting_forget_module(struct module *module)
{
    struct counted_module *state = counted_of(module);
    state->is_known = state->has_been_noticed = state->is_chosen = state->has_run_uncounted = false;
}

void counting_forget(void)
{
    settings[SETTING_COUNT] = counts_usual = false;
    follows_libraries = false;
    coverage_free();
}
