/* Turns DWARF's entries and rows into the line table's functions, files and lines. */
#include <dwarf.h>

#include "lib/symbols/dwarf/debug_info.h"
#include "lib/symbols/names/names.h"
#include "lib/symbols/tables/packing.h"

/* Appends a path's parts, resolving "." and "..", so that each file has one spelling. */
static void add_path(struct buffer *path, const char *more)
{
    if (more[0] == '/') {
        buffer_truncate(path, 0);
        buffer_add(path, "/");
    }
    for (size_t length; *more; more += length + (more[length] == '/')) {
        length = strcspn(more, "/");
        const char *last = basename(buffer_text(path));
        if (!length || (length == 1 && more[0] == '.'))
            continue;
        if (length == 2 && !strncmp(more, "..", 2) && *last && strcmp(last, "..") != 0) {
            size_t kept = (size_t)(last - path->data);
            buffer_truncate(path, kept > 1 ? kept - 1 : kept);
            continue;
        }
        buffer_add(path, *last ? "/" : "");
        buffer_append(path, more, length);
    }
}

static uint32_t intern_path(struct debug_info *info, const char *directory, const char *name)
{
    AUTO_BUFFER struct buffer path = {0};
    /* libdw has put a relative directory in front already, if the file is right in it. */
    if (directory && strncmp(name, directory, strlen(directory)) != 0)
        add_path(&path, directory);
    add_path(&path, name);
    uint32_t id = path.failed ? NO_ID : pool_intern(&info->paths, buffer_text(&path), path.size);
    if (id == info->path_texts.count &&
        !ARRAY_PUSH(&info->path_texts, texts_add(&info->table->texts, buffer_text(&path))))
        id = NO_ID;
    info->failed |= id >= info->path_texts.count;
    return info->failed ? 0 : info->path_texts.items[id];
}

static uint32_t file_text(struct debug_info *info, Dwarf_Die unit, const char *name)
{
    if (!name || !name[0] || !strcmp(name, "???"))
        return 0;
    struct known_file *file = TABLE_INTERN(&info->files, &name);
    info->failed |= !file;
    Dwarf_Attribute directory;
    if (file && !file->text)
        file->text = intern_path(
            info, dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &directory)), name);
    return file ? file->text : 0;
}

/* dwarf_decl_file refuses file 0, which clang uses in DWARF 5. */
static uint32_t file_attribute(struct debug_info *info, Dwarf_Attribute *attribute)
{
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    size_t count;
    if (!attribute || dwarf_formudata(attribute, &index) != 0 ||
        !dwarf_cu_die(attribute->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, &count) != 0 || index >= count)
        return 0;
    return file_text(info, unit, dwarf_filesrc(files, index, NULL, NULL));
}

static uint32_t line_attribute(Dwarf_Attribute *attribute)
{
    Dwarf_Word line;
    return attribute && dwarf_formudata(attribute, &line) == 0 ? (uint32_t)line : 0;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static struct source_function describe_function(struct debug_info *info, Dwarf_Die *die,
                                                uint64_t copy)
{
    const char *linker_name = text_attribute(die, DW_AT_linkage_name);
    if (!linker_name)
        linker_name = text_attribute(die, DW_AT_MIPS_linkage_name);
    AUTO_BUFFER struct buffer name = {0};
    if (linker_name)
        name_demangle(&name, linker_name);

    /* A mangled name is the symbol's too. C's may be an alias, and gcc gives a static C++ function
     * none, so those are better named by the symbol of a copy. */
    bool mangled = linker_name && strcmp(linker_name, buffer_text(&name)) != 0;
    const char *plain = text_attribute(die, DW_AT_name);
    if (!mangled && plain) {
        buffer_truncate(&name, 0);
        buffer_append(&name, plain, strnlen(plain, NAME_MAX_SIZE));
    }
    info->failed |= name.failed;

    Dwarf_Attribute attribute;
    struct buffer *texts = &info->table->texts;
    struct source_function function = {.address = mangled ? 0 : copy};
    function.name = name.size ? texts_add(texts, name.data) : 0;
    function.linker_name = mangled ? texts_add(texts, linker_name) : 0;
    function.file = file_attribute(info, dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
    function.line = line_attribute(dwarf_attr_integrate(die, DW_AT_decl_line, &attribute));
    return function;
}

uint32_t scope_function(struct debug_info *info, uint32_t scope)
{
    if (scope == NO_ID)
        return 0;
    struct scope *at = &info->scopes.items[scope];
    if (at->function)
        return at->function;
    const void *key = die_origin(at->die).addr;
    struct origin *origin = TABLE_INTERN(&info->origins, &key);
    struct line_table *table = info->table;
    if (origin && !origin->function &&
        ARRAY_PUSH(&table->functions, describe_function(info, &at->die, origin->copy)))
        origin->function = (uint32_t)table->functions.count - 1;
    at->function = origin ? origin->function : 0;
    info->failed |= !at->function;
    return at->function;
}

struct source_frame scope_call_site(struct debug_info *info, uint32_t scope)
{
    Dwarf_Die *die = &info->scopes.items[scope].die;
    Dwarf_Attribute file, line;
    return (struct source_frame){
        .file = file_attribute(info, dwarf_attr(die, DW_AT_call_file, &file)),
        .line = line_attribute(dwarf_attr(die, DW_AT_call_line, &line)),
    };
}

struct source_frame row_position(struct debug_info *info, const struct unit *unit, Dwarf_Line *row)
{
    bool past_end = true;
    int line = 0;
    if (!row || dwarf_lineendsequence(row, &past_end) != 0 || past_end ||
        dwarf_lineno(row, &line) != 0 || line <= 0)
        return (struct source_frame){0};
    uint32_t file = file_text(info, unit->die, dwarf_linesrc(row, NULL, NULL));
    return (struct source_frame){.file = file, .line = file ? (uint32_t)line : 0};
}
