/* Lays a module's candidates out as a symbol table in which nothing overlaps. */
#include "lib/symbols/elf/read_symbols.h"
#include "lib/base/cleanup.h"
#include "lib/symbols/elf/candidates.h"
#include "lib/symbols/elf/hooks.h"
#include "lib/symbols/elf/loader_jumps.h"
#include "lib/symbols/tables/packing.h"

/* An unwind entry may start this far before its function, as a signal trampoline's does. */
enum { MAX_UNWIND_LEAD = 4 };

struct layout {
    struct symbol_table *table;
    struct symbol outer; /* the one that reaches furthest so far, at its full size */
    bool failed;
};

static uint64_t end_of(const struct symbol *symbol)
{
    return symbol->address + symbol->size;
}

static struct symbol *last_symbol(const struct layout *layout)
{
    const struct symbol_table *table = layout->table;
    return table->symbols.count ? &table->symbols.items[table->symbols.count - 1] : NULL;
}

/* Gives what is left before `address` back to a symbol that another was nested in. */
static void resume_outer(struct layout *layout, uint64_t address)
{
    const struct symbol *last = last_symbol(layout);
    uint64_t end = end_of(&layout->outer) < address ? end_of(&layout->outer) : address;
    if (!last || end_of(last) >= end)
        return;
    struct symbol rest = layout->outer;
    rest.address = end_of(last);
    rest.size = (uint32_t)(end - rest.address);
    rest.lead = 0;
    rest.flags |= SYMBOL_CLONE;
    layout->failed |= !ARRAY_PUSH(&layout->table->symbols, rest);
}

static uint32_t add_linker_name(struct buffer *texts, const struct candidate *candidate)
{
    if (candidate->flags & SYMBOL_UNNAMED)
        return 0;
    size_t start = texts->size;
    buffer_append(texts, candidate->name, candidate->name_length);
    texts_add(texts, candidate->flags & SYMBOL_STUB ? "@plt" : "");
    return texts->failed ? 0 : (uint32_t)start;
}

static uint32_t add_symbol(struct layout *layout, const struct candidate *best, uint64_t size)
{
    struct symbol_table *table = layout->table;
    struct symbol symbol = {.address = best->address, .size = (uint32_t)size, .flags = best->flags};
    resume_outer(layout, symbol.address);
    struct symbol *last = last_symbol(layout);
    if (last && end_of(last) > symbol.address) {
        last->size = (uint32_t)(symbol.address - last->address);
        if ((last->flags & SYMBOL_UNNAMED) && last->size <= MAX_UNWIND_LEAD) {
            symbol.lead = last->size;
            layout->outer = (struct symbol){0};
            table->symbols.count--;
        }
    }
    symbol.linker_name = add_linker_name(&table->texts, best);
    symbol.function = (uint32_t)table->symbols.count;
    if (!ARRAY_PUSH(&table->symbols, symbol)) {
        layout->failed = true;
        return NO_ID;
    }
    if (end_of(&symbol) > end_of(&layout->outer))
        layout->outer = symbol;
    return symbol.function;
}

/* The size of the code that the aliases from `best` up to `next` name, or 0 to pass them over. */
static uint64_t extent(const struct layout *layout, const struct candidate *best,
                       const struct candidate *next, const struct candidate *end)
{
    bool inside = best->address < end_of(&layout->outer);
    if (inside && ((best->flags & SYMBOL_UNNAMED) ||
                   (!best->size && !(layout->outer.flags & SYMBOL_UNNAMED))))
        return 0;
    for (const struct candidate *alias = best; alias < next; alias++)
        if (alias->size && !(best->flags & SYMBOL_STUB))
            return alias->size;
    uint64_t limit = best->limit;
    if (next < end && next->address < limit)
        limit = next->address;
    return limit > best->address ? limit - best->address : 0;
}

static bool lay_out(struct symbol_table *table, struct candidates *candidates)
{
    struct layout layout = {.table = table};
    if (!candidates->list.count)
        return true;
    struct candidate *end = candidates->list.items + candidates->list.count;
    for (struct candidate *best = candidates->list.items, *next; best < end; best = next) {
        for (next = best; next < end && next->address == best->address;)
            next++;
        uint64_t size = extent(&layout, best, next, end);
        bool fits = size && size <= UINT32_MAX && size <= UINT64_MAX - best->address;
        uint32_t symbol = fits ? add_symbol(&layout, best, size) : NO_ID;
        best->chosen = symbol != NO_ID;
        for (struct candidate *alias = best; alias < next; alias++)
            alias->symbol = symbol;
    }
    resume_outer(&layout, UINT64_MAX);
    return !layout.failed && !table->texts.failed;
}

/* The vDSO's exported functions may be no more than a jump to nameless ones that do the work. */
static void name_jump_targets(struct symbol_table *table, Elf *elf)
{
    ARRAY_EACH (symbol, &table->symbols) {
        struct code code = symbol_code(elf, symbol);
        struct instruction last = {0};
        for (size_t offset = 0; last.flow == FLOW_NEXT && instruction_decode(&last, &code, offset);)
            offset += last.size;
        size_t rank = last.flow == FLOW_JUMP ? symbol_table_rank(table, last.target) : 0;
        struct symbol *target = rank ? &table->symbols.items[rank - 1] : NULL;
        if (target && target->address == last.target && (target->flags & SYMBOL_UNNAMED) &&
            !(symbol->flags & SYMBOL_UNNAMED)) {
            target->linker_name = symbol->linker_name;
            target->name = symbol->name;
            target->function = symbol->function;
            target->flags = SYMBOL_LOCAL | SYMBOL_CLONE;
        }
    }
}

static void read_text_span(struct module_facts *facts, Elf *code)
{
    GElf_Phdr segment;
    for (size_t i = 0; elf_file_segment(code, PT_LOAD, i, &segment); i++) {
        if (!(segment.p_flags & PF_X))
            continue;
        if (!facts->text_end) {
            facts->text_start = segment.p_vaddr;
            facts->text_file_offset = segment.p_offset;
        }
        if (segment.p_vaddr + segment.p_memsz > facts->text_end)
            facts->text_end = segment.p_vaddr + segment.p_memsz;
    }
}

static void read_facts(struct symbol_table *table, const struct elf_module *module)
{
    struct module_facts *facts = &table->facts;
    read_text_span(facts, module->code);
    facts->entry = elf_file_entry(module->code);
    facts->flags =
        (module->dwarf ? MODULE_HAS_DWARF : 0) | (module->debug ? MODULE_USES_DEBUG_FILE : 0) |
        (elf_file_can_unpack_dwarf(module->dwarf) ? 0 : MODULE_DWARF_IS_UNREADABLE) |
        (elf_file_is_go(module->code) ? MODULE_IS_GO : 0) |
        (module->stale_debug && !module->debug ? MODULE_HAS_STALE_DEBUG_FILE : 0) |
        (elf_file_has_dynamic_text(module->code, DT_SONAME, "linux-vdso") ? MODULE_IS_VDSO : 0);

    char build_id[BUILD_ID_TEXT_SIZE];
    elf_file_build_id(module->code, build_id);
    facts->build_id = texts_add(&table->texts, build_id);
    const char *shared = elf_file_shared_debug(module->dwarf, build_id);
    if (shared) {
        facts->shared_debug_id = texts_add(&table->texts, build_id);
        facts->shared_debug_path = texts_add(&table->texts, shared);
    }
}

bool symbol_table_read(struct symbol_table *table, const struct module_files *files,
                       struct error *error)
{
    AUTO_ELF_MODULE struct elf_module module = {0};
    if (!elf_module_open(&module, files, error))
        return false;
    texts_add(&table->texts, "");
    read_facts(table, &module);

    CLEANUP(candidates_free) struct candidates candidates = {0};
    candidates_from_symbols(&candidates, &module);
    candidates_sort(&candidates);
    candidates_from_stubs(&candidates, module.code);
    if (candidates_from_unwind_entries(&candidates, module.code))
        table->facts.flags |= MODULE_HAS_UNWIND_TABLE;
    if (candidates.full)
        table->facts.flags |= MODULE_HAS_SYMBOLS;
    candidates_sort(&candidates);
    if (candidates.failed || !lay_out(table, &candidates) || !name_functions(table, &candidates) ||
        table->texts.failed)
        return error_no_memory(error);

    if (table->facts.flags & MODULE_IS_VDSO)
        name_jump_targets(table, module.code);
    hooks_mark(table, module.code);
    return loader_jumps_mark(table, module.code) || error_no_memory(error);
}
