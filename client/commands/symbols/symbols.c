/* gprofctl symbols: where each module's names come from, and getting those that are missing. */
#include "client/commands/symbols/supply.h"
#include "client/connection/query.h"
#include "client/render/page.h"

static void lay_out(struct page *page, const json_t *answer)
{
    const struct unit *unit = field_unit(answer);
    const struct grid_column columns[] = {
        {"self", unit->name, GRID_NUMBER, 0}, {NULL, "names", GRID_TEXT, 0},
        {NULL, "lines", GRID_TEXT, 0},        {NULL, "build id", GRID_TEXT, 1},
        {NULL, "module", GRID_ELASTIC, 0},
    };
    AUTO_GRID struct grid grid = {.columns = columns, .column_count = LENGTH_OF(columns)};
    const json_t *modules = json_object_get(answer, "modules");
    bool lacks_names = false, has_stale_file = false;
    for (size_t i = 0; i < json_array_size(modules); i++) {
        const json_t *module = json_array_get(modules, i);
        bool is_stale = field_is_true(module, "stale_debug_file");
        grid_add_amount(&grid, unit, field_number(module, unit->self_field));
        grid_add(&grid, "%s%s", field_text(module, "names"), is_stale ? " (!)" : "");
        grid_add(&grid, field_is_true(module, "lines") ? "yes" : "no");
        grid_add(&grid, "%s", field_text(module, "build_id"));
        grid_add(&grid, "%s", field_text(module, "path"));
        lacks_names |= !strcmp(field_text(module, "names"), "exported");
        has_stale_file |= is_stale;
    }
    if (!json_array_size(modules)) {
        page_say(page, "", "Nothing was recorded in any module.");
        return;
    }
    page_add_grid(page, &grid, 0, "modules");
    buffer_add(&page->text, lacks_names || has_stale_file ? "\n" : "");
    if (lacks_names)
        page_say(page, "",
                 "A stripped module has only its exported names. Get the rest with gprofctl "
                 "symbols --fetch, or --add FILE.");
    if (has_stale_file)
        page_say(page, "", "One marked (!) has a debug file of another build, which is ignored.");
}

static bool supply(const struct invocation *invocation, struct error *error)
{
    if (target_is_file(invocation->target))
        return error_set(error, ERROR_FAILED,
                         "%s keeps the names that it was saved with. Add them to its run, and "
                         "save that again",
                         invocation->target);
    json_auto_t *answer = query_daemon(invocation, "symbols", error);
    if (!answer)
        return false;
    const json_t *modules = json_object_get(answer, "modules");
    ARRAY_EACH (given, &invocation->options)
        if (option_is(given->option, "add") && !supply_file(modules, given->value, error))
            return false;
    return true;
}

/* After the files given by hand, so that those are not fetched as well. */
static bool fetch(const struct invocation *invocation, struct error *error)
{
    json_auto_t *answer = query_daemon(invocation, "symbols", error);
    return answer && supply_from_servers(json_object_get(answer, "modules"), error);
}

static bool run_symbols(struct invocation *invocation, struct error *error)
{
    bool fetches = option_given(invocation, "fetch"), adds = option_given(invocation, "add");
    if ((fetches || adds) && option_given(invocation, "for"))
        return error_set(error, ERROR_USAGE, "--fetch and --add need no --for: use --last");
    return (!(fetches || adds) || supply(invocation, error)) &&
           (!fetches || fetch(invocation, error)) &&
           page_show_answer(invocation, "symbols", 0, lay_out, error);
}

static const struct command_option options[] = {
    {"fetch", 0, NULL, "download missing debug files from the servers in DEBUGINFOD_URLS"},
    {"add", 0, "FILE", "take names from this debug file or unstripped build; may be repeated"},
    {0},
};

const struct command symbols_command = {
    .name = "symbols",
    .usage = "[TARGET] [SELECTION] [--fetch] [--add FILE] [--json]",
    .summary = "show where names come from, and get missing ones",
    .description = "Lists each module, busiest first, with the source of its names and whether it "
                   "has lines. The daemon keeps a debug file that is fetched or added, and past "
                   "profiles of that build improve at once. Only --fetch uses the network.",
    .options = options,
    .flags = TAKES_TARGET | TAKES_SELECTION | TAKES_JSON,
    .run = run_symbols,
};
