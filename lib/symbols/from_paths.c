/* Symbolizes from the user's own files, in this process. */
#include "lib/symbols/line_table.h"
#include "lib/symbols/symbol_table.h"
#include "lib/symbols/symbolize.h"

struct open_module {
    struct module_files files;
    struct symbol_table table;
};

static const struct symbol_table *open_module(void *context, const struct profile *profile,
                                              const struct profile_module *module,
                                              struct error *error)
{
    struct open_module *open = context;
    if (!module_files_open(&open->files, profile_text(profile, module->path), error) ||
        !symbol_table_read(&open->table, &open->files, error))
        return NULL;
    if (module->build_id && strcmp(profile_text(profile, module->build_id),
                                   symbol_text(&open->table, open->table.facts.build_id)) != 0) {
        error_format(error, ERROR_BAD_FILE, "the file is now another build");
        return NULL;
    }
    return &open->table;
}

static bool read_lines(void *context, const struct line_request *request, struct line_table *lines,
                       struct error *error)
{
    const struct open_module *open = context;
    return line_table_read(lines, &open->files, request, error);
}

static void close_module(void *context)
{
    struct open_module *open = context;
    symbol_table_free(&open->table);
    module_files_close(&open->files);
}

bool profile_symbolize_from_paths(struct profile *profile, unsigned detail, struct error *error)
{
    struct open_module open = {.files = MODULE_FILES_NONE};
    struct symbol_source source = {&open, open_module, read_lines, close_module};
    return profile_symbolize(profile, detail, &source, error);
}
