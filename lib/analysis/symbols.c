/* The answer symbols: each module, and where its names and lines come from. */
#include "lib/analysis/answers.h"
#include "lib/analysis/json_values.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/elf/elf_file.h"
#include "lib/symbols/listed_names.h"
#include "lib/symbols/tables/symbol_table.h"

struct module_use {
    const struct profile_module *module;
    uint64_t self;
    bool is_used;
};

static const char *names_of(const struct profile_module *module)
{
    uint32_t facts = module->facts;
    if (listed_module_path(module->kind))
        return "reported";
    if (!(facts & MODULE_WAS_READ))
        return "none";
    if (!(facts & MODULE_HAS_SYMBOLS))
        return facts & MODULE_IS_VDSO ? "own" : "exported";
    return facts & MODULE_USES_DEBUG_FILE ? "debug file" : "own";
}

static json_t *module_json(const struct profile *profile, const struct module_use *use)
{
    const struct profile_module *module = use->module;
    const struct unit *unit = profile_unit(profile);
    uint32_t facts = module->facts;
    char key[BUILD_ID_TEXT_SIZE];
    build_id_to_text(module->key.bytes, sizeof module->key.bytes, key);
    /* clang-format off */
    return json_pack("{so ss so ss sb sb sb so so}",
        "path", json_profile_text(profile, module->path),
        "key", key,
        "build_id", module->build_id ? json_profile_text(profile, module->build_id) : json_null(),
        "names", names_of(module),
        "lines", (facts & MODULE_HAS_DWARF) && !(facts & MODULE_DWARF_IS_UNREADABLE),
        "stale_debug_file", (facts & MODULE_HAS_STALE_DEBUG_FILE) != 0,
        "executable", module->executable,
        "shared_debug_id", module->shared_debug_id
            ? json_profile_text(profile, module->shared_debug_id) : json_null(),
        unit->self_field, json_amount(unit, use->self));
    /* clang-format on */
}

static int compare_uses(const void *left, const void *right)
{
    const struct module_use *a = left, *b = right;
    return a->self != b->self ? amounts_order(b->self, a->self) : COMPARE(a->module, b->module);
}

static void measure_uses(const struct profile *profile, struct module_use *uses)
{
    size_t count = profile->modules.count;
    for (size_t id = 0; id < count; id++)
        uses[id] = (struct module_use){.module = &profile->modules.items[id],
                                       .is_used = profile->modules.items[id].executable};
    ARRAY_EACH (location, &profile->locations)
        if (location->key.module < count)
            uses[location->key.module].is_used = true;
    ARRAY_EACH (sample, &profile->samples) {
        uint32_t leaf = profile->stacks.items[sample->key.stack].key.location;
        uint64_t module = profile->locations.items[leaf].key.module;
        if (sample->key.metric == profile->metric && module < count)
            uses[module].self += sample->amount;
    }
}

json_t *answer_symbols(const struct profile *profile, const json_t *request, struct error *error)
{
    (void)request;
    size_t count = profile->modules.count;
    AUTO_FREE struct module_use *uses = calloc(count + 1, sizeof *uses);
    if (!uses)
        return json_no_memory(error);
    measure_uses(profile, uses);
    qsort(uses, count, sizeof *uses, compare_uses);
    json_t *modules = json_array();
    for (size_t i = 0; i < count; i++)
        if (uses[i].is_used)
            json_list_add(&modules, module_json(profile, &uses[i]));
    return json_answer_with(answer_summary(profile), "modules", modules, error);
}
