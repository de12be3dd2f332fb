/* Indexes compilation units and inlined scopes by address. */
#include "lib/symbols/dwarf/debug_info.h"

#include <dwarf.h>

#include "lib/base/cleanup.h"
#include "lib/symbols/tables/sorted.h"
#include "lib/symbols/tables/symbol_table.h"

enum { MAX_NESTING = 400, MAX_ORIGIN_STEPS = 16, MAX_RANGES_OF_ENTRY = 1 << 20 };

/* Code that the linker discarded is left at address 0 or 1, or at the very top. */
static bool add_ranges(struct debug_info *info, struct owned_ranges *ranges, Dwarf_Die *die,
                       size_t owner, uint32_t depth)
{
    size_t before = ranges->list.count;
    Dwarf_Addr base, start, end;
    ptrdiff_t position = 0;
    for (int i = 0; i < MAX_RANGES_OF_ENTRY &&
                    (position = dwarf_ranges(die, position, &base, &start, &end)) > 0;
         i++)
        if (start > 1 && start < end)
            info->failed |= !ARRAY_PUSH(&ranges->list,
                                        (struct owned_range){start, end, (uint32_t)owner, depth});
    return ranges->list.count > before;
}

static uint32_t owner_at(const struct owned_ranges *ranges, uint64_t address)
{
    size_t rank = COUNT_UP_TO(&ranges->list, address);
    const struct owned_range *range = rank ? &ranges->list.items[rank - 1] : NULL;
    return range && address < range->end ? range->owner : NO_ID;
}

/* Outer ranges come first. So that the first of several equal ones wins, they go last to first. */
static int compare_ranges(const void *left, const void *right)
{
    const struct owned_range *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(b->owner, a->owner);
}

/* Cuts nested ranges into stretches that each belong to the innermost. */
static void flatten(struct debug_info *info, struct owned_ranges *ranges)
{
    ARRAY_SORT(&ranges->list, compare_ranges);
    struct owned_ranges flat = {0};
    AUTO_ARRAY ARRAY(struct owned_range) open = {0};
    uint64_t done = 0;
    for (size_t i = 0; i <= ranges->list.count; i++) {
        uint64_t next = i < ranges->list.count ? ranges->list.items[i].start : UINT64_MAX;
        while (open.count && done < next) {
            struct owned_range piece = open.items[open.count - 1];
            if (piece.end <= next)
                open.count--;
            piece.start = done;
            piece.end = piece.end < next ? piece.end : next;
            if (piece.start < piece.end) {
                info->failed |= !ARRAY_PUSH(&flat.list, piece);
                done = piece.end;
            }
        }
        done = next;
        if (i < ranges->list.count)
            info->failed |= !ARRAY_PUSH(&open, ranges->list.items[i]);
    }
    ARRAY_FREE(&ranges->list);
    *ranges = flat;
}

Dwarf_Die die_origin(Dwarf_Die die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int i = 0; i < MAX_ORIGIN_STEPS && dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
                    dwarf_formref_die(&attribute, &next);
         i++)
        die = next;
    return die;
}

/* Where the walk over a unit's entries is, at one level. */
struct level {
    Dwarf_Die die;
    uint32_t scope; /* the one that it lies in */
};

/* Returns the scope that the entry's children lie in. */
static uint32_t add_scope(struct debug_info *info, struct unit *unit, struct level *at,
                          uint32_t depth)
{
    bool inlined = dwarf_tag(&at->die) == DW_TAG_inlined_subroutine;
    size_t first = unit->scopes.list.count, id = info->scopes.count;
    if (!add_ranges(info, &unit->scopes, &at->die, id, depth))
        return inlined ? at->scope : NO_ID;
    info->failed |= !ARRAY_PUSH(
        &info->scopes, (struct scope){.die = at->die, .parent = inlined ? at->scope : NO_ID});
    if (!inlined) {
        const void *key = die_origin(at->die).addr;
        struct origin *origin = TABLE_INTERN(&info->origins, &key);
        info->failed |= !origin;
        if (origin && !origin->copy)
            origin->copy = unit->scopes.list.items[first].start;
    }
    return (uint32_t)id;
}

static bool may_hold_code(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void walk_scopes(struct debug_info *info, struct unit *unit)
{
    struct level levels[MAX_NESTING];
    levels[0].scope = NO_ID;
    uint32_t depth = dwarf_child(&unit->die, &levels[0].die) == 0;
    while (depth && !info->failed) {
        struct level *at = &levels[depth - 1];
        int tag = dwarf_tag(&at->die);
        bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        uint32_t scope = is_code ? add_scope(info, unit, at, depth) : at->scope;
        if (depth < MAX_NESTING && may_hold_code(tag) &&
            dwarf_child(&at->die, &levels[depth].die) == 0) {
            levels[depth++].scope = scope;
            continue;
        }
        while (depth && dwarf_siblingof(&levels[depth - 1].die, &levels[depth - 1].die) != 0)
            depth--;
    }
}

const struct unit *debug_info_unit(struct debug_info *info, uint64_t address)
{
    uint32_t id = owner_at(&info->unit_ranges, address);
    if (id == NO_ID || info->failed)
        return NULL;
    struct unit *unit = &info->units.items[id];
    if (!unit->indexed) {
        unit->indexed = true;
        Dwarf_Attribute attribute;
        const char *producer = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_producer, &attribute));
        unit->from_llvm = producer && strstr(producer, "clang");
        walk_scopes(info, unit);
        flatten(info, &unit->scopes);
        if (dwarf_getsrclines(&unit->die, &unit->rows, &unit->row_count) != 0)
            unit->row_count = 0;
    }
    return info->failed ? NULL : unit;
}

uint32_t unit_scope(const struct unit *unit, uint64_t address)
{
    return owner_at(&unit->scopes, address);
}

uint64_t unit_row_address(const struct unit *unit, size_t row)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(unit->rows, row), &address);
    return address;
}

size_t unit_row_rank(const struct unit *unit, uint64_t address)
{
    size_t low = 0;
    for (size_t high = unit->row_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (unit_row_address(unit, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* clang writes no .debug_aranges, so the units themselves are asked. */
static void index_units(struct debug_info *info)
{
    struct unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(info->dwarf, at, &at, NULL, &type, &unit.die, NULL) == 0;) {
        unit.is_skeleton = type == DW_UT_skeleton;
        if ((type == DW_UT_compile || unit.is_skeleton) &&
            add_ranges(info, &info->unit_ranges, &unit.die, info->units.count, 0))
            info->failed |= !ARRAY_PUSH(&info->units, unit);
    }
    flatten(info, &info->unit_ranges);
}

/* libdw would read past the end of a last string with no NUL. Call this once it has decompressed
 * the sections. */
static bool strings_end(Elf *elf)
{
    for (struct section section = {.elf = elf}; section_next(&section);) {
        const char *kind = strstr(section.name, "debug_");
        if (!kind || (strcmp(kind, "debug_str") != 0 && strcmp(kind, "debug_line_str") != 0))
            continue;
        const Elf_Data *data = elf_getdata(section.handle, NULL);
        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

static void attach_shared(struct debug_info *info, Elf *elf, int fd)
{
    char wanted[BUILD_ID_TEXT_SIZE], found[BUILD_ID_TEXT_SIZE];
    if (!elf_file_shared_debug(elf, wanted) || !(info->shared_elf = elf_file_open(fd)))
        return;
    elf_file_build_id(info->shared_elf, found);
    if (!strcmp(wanted, found) &&
        (info->shared = dwarf_begin_elf(info->shared_elf, DWARF_C_READ, NULL)) &&
        strings_end(info->shared_elf))
        dwarf_setalt(info->dwarf, info->shared);
}

bool debug_info_open(struct debug_info *info, Elf *elf, int shared_fd, struct error *error)
{
    if (!elf)
        return true;
    if (!elf_file_can_unpack_dwarf(elf))
        return error_set(error, ERROR_BAD_FILE, UNREADABLE_DWARF);
    info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!info->dwarf)
        return error_set(error, ERROR_BAD_FILE, "libdw says of it: %s", dwarf_errmsg(-1));
    if (!strings_end(elf))
        return error_set(error, ERROR_BAD_FILE, "its DWARF strings are cut short");
    attach_shared(info, elf, shared_fd);
    index_units(info);
    return info->failed ? error_no_memory(error) : true;
}

void debug_info_close(struct debug_info *info)
{
    ARRAY_EACH (unit, &info->units)
        ARRAY_FREE(&unit->scopes.list);
    ARRAY_FREE(&info->units);
    ARRAY_FREE(&info->unit_ranges.list);
    ARRAY_FREE(&info->scopes);
    table_free(&info->origins);
    table_free(&info->files);
    pool_free(&info->paths);
    ARRAY_FREE(&info->path_texts);
    dwarf_end(TAKE(info->dwarf));
    dwarf_end(TAKE(info->shared));
    elf_file_close(&info->shared_elf);
}
