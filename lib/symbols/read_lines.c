/* Answers a request for lines. */
#include "lib/symbols/read_lines.h"
#include "lib/symbols/blocks/block_lines.h"
#include "lib/symbols/dwarf/debug_info.h"
#include "lib/symbols/tables/packing.h"

static void add_place(struct debug_info *info, uint64_t address)
{
    struct line_table *table = info->table;
    const struct unit *unit = debug_info_unit(info, address);
    size_t rank = unit ? unit_row_rank(unit, address) : 0;
    table->is_split |= unit && unit->is_skeleton;
    struct source_frame frame = {0};
    if (rank)
        frame = row_position(info, unit, dwarf_onesrcline(unit->rows, rank - 1));

    struct source_place place = {.first_frame = (uint32_t)table->frames.count};
    for (uint32_t scope = unit ? unit_scope(unit, address) : NO_ID;;) {
        uint32_t parent = scope == NO_ID ? NO_ID : info->scopes.items[scope].parent;
        frame.function = scope_function(info, scope);
        frame.inlined = parent != NO_ID;
        info->failed |= !ARRAY_PUSH(&table->frames, frame);
        place.frame_count++;
        if (parent == NO_ID)
            break;
        frame = scope_call_site(info, scope);
        scope = parent;
    }
    info->failed |= !ARRAY_PUSH(&table->places, place);
}

static void add_inlined(struct debug_info *info)
{
    ARRAY_EACH (range, &info->unit_ranges.list)
        debug_info_unit(info, range->start);
    for (uint32_t scope = 0; scope < info->scopes.count && !info->failed; scope++)
        if (info->scopes.items[scope].parent != NO_ID)
            scope_function(info, scope);
}

bool line_table_read(struct line_table *table, const struct module_files *files,
                     const struct line_request *request, struct error *error)
{
    AUTO_ELF_MODULE struct elf_module module = {0};
    AUTO_DEBUG_INFO struct debug_info info = {.table = table};
    if (!elf_module_open(&module, files, error) ||
        !debug_info_open(&info, module.dwarf, files->fds[MODULE_SHARED_DEBUG], error))
        return false;
    texts_add(&table->texts, "");
    info.failed |= !ARRAY_PUSH(&table->functions, (struct source_function){0});
    ARRAY_EACH (address, &request->addresses)
        add_place(&info, *address);
    if (request->inlined)
        add_inlined(&info);
    if (request->blocks && !info.failed &&
        !read_block_lines(&info, module.code, files, request, error))
        return false;
    return info.failed || table->texts.failed ? error_no_memory(error) : true;
}
