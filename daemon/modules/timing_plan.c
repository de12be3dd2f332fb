/* Applies rules to the symbols of a process's modules, and explains a glob that matches none. */
#include "daemon/modules/timing_plan.h"

#include "lib/symbols/names/choice.h"
#include "lib/symbols/names/names.h"
#include "lib/symbols/names/timing_rules.h"
#include "lib/symbols/tables/symbol_table.h"

enum { MOST_NEAR_NAMES = 5, MOST_PLANNED = 8 * WIRE_MAX_TIMED };

struct near_name {
    unsigned distance;
    uint32_t name;
};

/* One rule, as it goes through the modules. */
struct search {
    struct timing_plan *plan;
    const struct timing_rule *rule;
    const struct plan_module *module;
    bool is_asked, has_module, has_match;

    /* For advice. */
    struct near_name near[MOST_NEAR_NAMES + 1];
    size_t near_count;
    const char *stripped_path;
};

uint32_t plan_text_add(struct timing_plan *plan, const char *text)
{
    uint32_t id = pool_intern(&plan->texts, text, strlen(text));
    plan->failed |= id == NO_ID;
    return id == NO_ID ? 0 : id;
}

static const char *refusal_of(const struct symbol_table *table, const struct symbol *symbol)
{
    const struct symbol *main = &table->symbols.items[symbol->function];
    const char *reason = timing_refusal(symbol_text(table, main->linker_name));
    if (reason)
        return reason;
    if (main->flags & SYMBOL_JUMPS_TO_LOADER)
        return "it ends by jumping to dlopen or dlsym, which look at their caller";
    if (symbol->flags & SYMBOL_RESOLVER)
        return "that name only chooses among several versions at start-up. Time those, whose names "
               "are in the library's debug symbols";
    if (symbol->flags & SYMBOL_PART && symbol != main)
        return "the compiler split it, and may have inlined its start into some callers. Only the "
               "other calls are timed";
    return NULL;
}

/* A .cold part, or the rest of a symbol that another lies in, is not entered by calls. */
static bool is_entry(const struct symbol_table *table, const struct symbol *symbol)
{
    const char *name = symbol_text(table, symbol->linker_name);
    return !(symbol->flags & (SYMBOL_UNNAMED | SYMBOL_STUB)) &&
           (!(symbol->flags & SYMBOL_CLONE) || (strchr(name, '.') && !strstr(name, ".cold")));
}

static void add_match(struct search *search, const struct symbol_table *table,
                      const struct symbol *symbol)
{
    struct timing_plan *plan = search->plan;
    uint64_t address = WIRE_ADDRESS(search->module->id, WIRE_ADDRESS_OFFSET(symbol->address));
    search->has_match = true;
    if (!TABLE_FIND(&plan->functions, &address) &&
        (!search->rule->is_on || plan->functions.count >= MOST_PLANNED)) {
        plan->has_too_many |= search->rule->is_on;
        return;
    }
    struct planned_function *function = TABLE_INTERN(&plan->functions, &address);
    plan->failed |= !function;
    if (!function)
        return;
    function->name = plan_text_add(plan, symbol_text(table, symbol->name));
    function->path = search->module->path;
    function->refusal = refusal_of(table, symbol);
    function->is_on = search->rule->is_on;
    function->is_asked |= search->is_asked;
}

static void find_matches(void *context, const struct symbol_table *table)
{
    struct search *search = context;
    ARRAY_EACH (symbol, &table->symbols)
        if (is_entry(table, symbol) &&
            name_matches(search->rule->functions, symbol_text(table, symbol->name)))
            add_match(search, table, symbol);
}

static void consider_name(struct search *search, const char *name)
{
    struct near_name near = {name_distance(search->rule->functions, name), 0};
    size_t at = search->near_count;
    if (near.distance == NAME_IS_NOT_NEAR ||
        (at == MOST_NEAR_NAMES && near.distance >= search->near[at - 1].distance))
        return;
    near.name = plan_text_add(search->plan, name);
    for (size_t i = 0; i < search->near_count; i++)
        if (search->near[i].name == near.name)
            return;
    for (; at && near.distance < search->near[at - 1].distance; at--)
        search->near[at] = search->near[at - 1];
    search->near[at] = near;
    search->near_count += search->near_count < MOST_NEAR_NAMES;
}

static void find_near_names(void *context, const struct symbol_table *table)
{
    struct search *search = context;
    if (!(table->facts.flags & MODULE_HAS_SYMBOLS) && !search->stripped_path &&
        (search->module->is_executable || *search->rule->module))
        search->stripped_path = plan_text(search->plan, search->module->path);
    ARRAY_EACH (symbol, &table->symbols)
        if (is_entry(table, symbol))
            consider_name(search, symbol_text(table, symbol->name));
}

static bool is_in_scope(const struct search *search, const struct plan_module *module,
                        bool is_first_try)
{
    const char *path = plan_text(search->plan, module->path), *glob = search->rule->module;
    if (*glob)
        return is_first_try && choice_module_matches(glob, path);
    return module->is_executable == is_first_try;
}

/* The first try is in the modules that the rule names, or the executable; the second in the rest.
 */
static void visit_modules(struct search *search, struct module_store *store, bool is_first_try,
                          symbol_table_visitor *visit)
{
    ARRAY_EACH (module, &search->plan->modules) {
        struct error error;
        if (!is_in_scope(search, module, is_first_try))
            continue;
        search->module = module;
        search->has_module = true;
        if (!module_store_visit(store, &module->key, visit, search, &error))
            search->plan->failed |= !strcmp(error.code, ERROR_NO_MEMORY);
    }
}

static bool add_inlined(struct buffer *advice, const struct search *search,
                        struct module_store *store)
{
    AUTO_BUFFER struct buffer name = {0};
    ARRAY_EACH (module, &search->plan->modules) {
        if (is_in_scope(search, module, true) &&
            module_store_find_inlined(store, &module->key, search->rule->functions, &name)) {
            buffer_printf(advice,
                          "%.200s was inlined wherever it is used, so it has no calls to time. "
                          "Time a function that calls it, or rebuild it with "
                          "__attribute__((noinline))",
                          buffer_text(&name));
            advice->failed |= name.failed;
            return true;
        }
    }
    return false;
}

static void add_advice(struct buffer *advice, struct search *search, struct module_store *store)
{
    if (!search->has_module) {
        buffer_printf(advice, "no module matches '%.200s'. The modules are", search->rule->module);
        ARRAY_EACH (module, &search->plan->modules)
            if (advice->size < sizeof(struct error) / 2)
                buffer_printf(advice, " %s", basename(plan_text(search->plan, module->path)));
        return;
    }
    if (add_inlined(advice, search, store))
        return;
    visit_modules(search, store, true, find_near_names);
    visit_modules(search, store, false, find_near_names);
    buffer_printf(advice, "no function matches '%.200s'", search->rule->functions);
    for (size_t i = 0; i < search->near_count; i++)
        buffer_printf(advice, "%s%.200s",
                      i ? ", " : ". Near names: ", plan_text(search->plan, search->near[i].name));
    if (search->stripped_path)
        buffer_printf(advice, ". %.300s is stripped, so only the names that it exports are known",
                      search->stripped_path);
    else if (!search->near_count)
        buffer_add(advice, ". A glob must match a whole name, so try a * at each end. A function "
                           "that was inlined has no calls to time");
}

static bool is_among(const struct timing_rule *rule, const char *rules)
{
    AUTO_TIMING_RULE struct timing_rule other = {0};
    while (timing_rules_next(&rules, &other))
        if (!strcmp(other.module, rule->module) && !strcmp(other.functions, rule->functions))
            return true;
    return false;
}

static void apply(struct search *search, struct module_store *store)
{
    struct timing_plan *plan = search->plan;
    visit_modules(search, store, true, find_matches);
    if (!search->has_match || !search->rule->is_on)
        visit_modules(search, store, false, find_matches);
    if (!search->is_asked || !search->rule->is_on)
        return;
    AUTO_BUFFER struct buffer advice = {0};
    if (!search->has_match)
        add_advice(&advice, search, store);
    struct asked_rule asked = {plan_text_add(plan, search->rule->functions), search->has_match,
                               plan_text_add(plan, buffer_text(&advice))};
    plan->failed |= advice.failed || !ARRAY_PUSH(&plan->asked, asked);
}

void timing_plan_make(struct timing_plan *plan, struct module_store *store, const char *rules,
                      const char *asked)
{
    AUTO_TIMING_RULE struct timing_rule rule = {0};
    while (!plan->failed && timing_rules_next(&rules, &rule))
        apply(&(struct search){.plan = plan, .rule = &rule, .is_asked = is_among(&rule, asked)},
              store);
    size_t timed = 0;
    ARRAY_EACH (function, &plan->functions)
        timed += is_to_be_timed(function);
    plan->has_too_many |= timed > WIRE_MAX_TIMED;
    plan->failed |= rule.text.failed;
}

void timing_plan_free(struct timing_plan *plan)
{
    pool_free(&plan->texts);
    ARRAY_FREE(&plan->modules);
    table_free(&plan->functions);
    ARRAY_FREE(&plan->asked);
}
